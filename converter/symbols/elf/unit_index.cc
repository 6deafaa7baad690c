#include "converter/symbols/elf/unit_index.h"

#include <dwarf.h>

#include <algorithm>
#include <tuple>

namespace traceconv::symbols {
namespace {

constexpr unsigned kMaxDieDepth = 500;
constexpr size_t kMaxUnitRanges = size_t{1} << 22;  // Entries may share a list of ranges, so its size is no limit.

}  // namespace

UnitIndex::UnitIndex(Dwarf_Die unit) {
  std::vector<Range> ranges;
  collect(unit, 0, 0, ranges);
  flatten(ranges);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by kMaxDieDepth.
void UnitIndex::collect(Dwarf_Die parent, uint32_t scope, unsigned depth, std::vector<Range>& ranges) {
  Dwarf_Die die;
  if (depth == kMaxDieDepth || dwarf_child(&parent, &die) != 0) return;
  do {
    uint32_t inner = scope;
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && scope != 0)) {
      const size_t before = ranges.size();
      const auto next = static_cast<uint32_t>(scopes_.size());
      for_each_code_range(die, [&](uint64_t start, uint64_t end) { ranges.push_back({start, end, next}); });
      if (ranges.size() > before) {
        scopes_.push_back({die, tag == DW_TAG_subprogram ? 0 : scope});
        inner = next;
      } else if (tag == DW_TAG_subprogram) {
        inner = 0;
      }
    }
    collect(die, inner, depth + 1, ranges);
  } while (ranges.size() < kMaxUnitRanges && dwarf_siblingof(&die, &die) == 0);
}

// Ranges nest, and a scope has a higher number than the one around it.
void UnitIndex::flatten(std::vector<Range>& ranges) {
  std::sort(ranges.begin(), ranges.end(), [](const Range& a, const Range& b) {
    return std::tie(a.start, b.end, a.scope) < std::tie(b.start, a.end, b.scope);
  });
  std::vector<Range> open;
  const auto close_until = [&](uint64_t address) {
    while (!open.empty() && open.back().end <= address) {
      const uint64_t end = std::max(open.back().end, steps_.back().start);
      open.pop_back();
      steps_.push_back({end, open.empty() ? 0 : open.back().scope});
    }
  };
  for (const Range& range : ranges) {
    close_until(range.start);
    open.push_back(range);
    steps_.push_back({range.start, range.scope});
  }
  close_until(UINT64_MAX);
}

uint32_t UnitIndex::find(uint64_t address) const {
  const auto after = std::upper_bound(steps_.begin(), steps_.end(), address,
                                      [](uint64_t wanted, const Step& step) { return wanted < step.start; });
  return after == steps_.begin() ? 0 : after[-1].scope;
}

}  // namespace traceconv::symbols
