#include "app/pipeline/dropped_frames.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "converter/ir/conventions.h"
#include "schemas/pprof_properties.h"

namespace traceconv {
namespace {

constexpr LossKind kDroppedFrames{"pprof.dropped_frames", "shortened stacks, as the profile's drop_frames asks",
                                  Severity::kNote};
constexpr LossKind kBadFramePattern{"pprof.bad_pattern",
                                    "ignored drop_frames, as pprof does, because a pattern is no regular expression",
                                    Severity::kNote};

// The patterns are for names without their parameters, and without the dot that PowerPC puts first.
std::string_view without_parameters(std::string_view name) {
  if (name.starts_with('.')) name.remove_prefix(1);
  for (size_t at = name.find('('); at != std::string_view::npos; at = name.find('(', at + 1)) {
    const std::string_view before = name.substr(0, at);
    const std::string_view rest = name.substr(at);
    if (!rest.starts_with("(anonymous namespace)") && !(before.ends_with("operator") && rest.starts_with("()")))
      return before;
  }
  return name;
}

class FrameDropper final : public Writer {
 public:
  FrameDropper(const Workspace& workspace, std::string_view drop, std::string_view keep, std::unique_ptr<Writer> writer)
      : catalog_(workspace.catalog),
        losses_(workspace.losses),
        drop_(std::string(drop), RE2::Quiet),
        keep_(std::string(keep), RE2::Quiet),
        writer_(std::move(writer)) {}

  void write(const ChunkPtr& batch) override {
    if (!drop_.ok() || !keep_.ok()) return writer_->write(batch);
    const std::shared_ptr<Chunk> out = Chunk::create();
    out->borrow(batch);
    for (const Event& event : batch->events) {
      shorten(event.stack());
      if (std::ranges::equal(stack_, event.stack())) {
        out->events.push_back(event);
        continue;
      }
      shortened_ += event.has(Event::kDerived) ? 0 : 1;
      out->add(event, {stack_, event.name(), event.fields(), event.attributes()});
    }
    writer_->write(out);
  }

  void finish() override {
    if (!drop_.ok() || !keep_.ok()) losses_.add(kBadFramePattern);
    losses_.add(kDroppedFrames, shortened_);
    writer_->finish();
  }

  std::optional<ShownWeight> shown_weight() const override { return writer_->shown_weight(); }

 private:
  // Whole frames at the root stay even if they match, or nothing would be left.
  void shorten(std::span<const FrameId> stack) {
    stack_.clear();
    bool has_other = false;
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
      const FrameId rest = rest_of(*frame);
      has_other = has_other || rest == *frame;
      if (rest != FrameId::kNone || !has_other) stack_.push_back(rest != FrameId::kNone ? rest : *frame);
      if (rest != *frame && has_other) break;
    }
    std::ranges::reverse(stack_);
  }

  // The frame, or the functions around the outermost inlined one that is dropped, or nothing.
  FrameId rest_of(FrameId id) {
    std::optional<FrameId>& rest = rests_[id];
    if (rest) return *rest;
    const Frame& frame = catalog_[id];
    const Symbol& symbol = catalog_[frame.symbol()];
    const auto dropped = std::find_if(symbol.lines.rbegin(), symbol.lines.rend(),
                                      [this](const Line& line) { return is_dropped(catalog_[line.function]); });
    if (dropped == symbol.lines.rend()) return *(rest = id);
    const std::vector<Line> lines(dropped.base(), symbol.lines.end());
    if (lines.empty()) return *(rest = FrameId::kNone);
    return *(rest = catalog_.intern_frame(frame.mapping, frame.address, frame.is_return != 0,
                                          catalog_.intern_symbol(lines, symbol.from_debug_info)));
  }

  bool is_dropped(std::string_view function) const {
    const std::string_view name = without_parameters(function);
    const auto matches = [name](const RE2& pattern) {
      return !pattern.pattern().empty() && RE2::FullMatch({name.data(), name.size()}, pattern);
    };
    return !function.empty() && matches(drop_) && !matches(keep_);
  }

  Catalog& catalog_;
  Losses& losses_;
  const RE2 drop_;
  const RE2 keep_;
  std::unique_ptr<Writer> writer_;
  IdMap<FrameId, std::optional<FrameId>> rests_;
  std::vector<FrameId> stack_;
  uint64_t shortened_ = 0;
};

}  // namespace

std::unique_ptr<Writer> without_dropped_frames(const Workspace& workspace, std::unique_ptr<Writer> writer) {
  const auto pattern = [&workspace](std::string_view key) {
    const std::optional<Value> value = find_property(workspace.catalog.info.attributes, key);
    return value && value->kind == ValueKind::kString ? value->bytes : std::string_view();
  };
  const std::string_view drop = pattern(pprof_property::kDropFrames);
  if (drop.empty()) return writer;
  return std::make_unique<FrameDropper>(workspace, drop, pattern(pprof_property::kKeepFrames), std::move(writer));
}

}  // namespace traceconv
