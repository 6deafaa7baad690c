#include "app/pipeline/stages/exclude_functions.h"

#include <algorithm>

#include "converter/analysis/names.h"
#include "converter/ir/dotnet_events.h"

namespace traceconv {

void ExcludeFunctions::filter(std::span<const Event> events, Chunk& out) {
  for (const Event& event : events) {
    if (event.kind == Kind::kSample && is_taken_in_match(event)) {
      filtered_ += event.has(Event::kDerived) ? 0 : 1;
      continue;
    }
    stack_.clear();
    for (const FrameId frame : event.stack()) {
      if (const FrameId rest = verdict_on(frame).rest; rest != FrameId::kNone) stack_.push_back(rest);
    }
    if (std::ranges::equal(stack_, event.stack())) {
      out.events.push_back(event);
    } else {
      out.add(event, {stack_, event.name(), event.fields(), event.attributes()});
    }
  }
}

bool ExcludeFunctions::is_taken_in_match(const Event& sample) {
  if (is_outside_managed_code(catalog_[sample.type]) && patterns_.match(kOutsideManagedCode)) return true;
  return sample.depth == 0 ? patterns_.match("[unknown]") : verdict_on(sample.stack().front()).innermost_matches;
}

ExcludeFunctions::Verdict ExcludeFunctions::verdict_on(FrameId id) {
  Verdict& verdict = verdicts_[id];
  if (std::exchange(verdict.is_known, true)) return verdict;
  const Frame& frame = catalog_[id];
  const Symbol& symbol = catalog_[frame.symbol()];
  if (symbol.lines.empty()) {
    verdict.innermost_matches = patterns_.match(unnamed_frame_name(catalog_, frame));
    verdict.rest = verdict.innermost_matches ? FrameId::kNone : id;
    return verdict;
  }
  const auto matches = [this](const Line& line) { return patterns_.match(catalog_[line.function]); };
  std::vector<Line> lines(symbol.lines.begin(), symbol.lines.end());
  verdict.innermost_matches = matches(lines.front());
  if (std::erase_if(lines, matches) == 0) {
    verdict.rest = id;
  } else if (!lines.empty()) {
    verdict.rest = catalog_.intern_frame(frame.mapping, frame.address, frame.is_return != 0,
                                         catalog_.intern_symbol(lines, symbol.from_debug_info));
  }
  return verdict;
}

std::string ExcludeFunctions::why_empty(const Report& /*counts*/) const {
  return "--exclude matches the function of every sample";
}

}  // namespace traceconv
