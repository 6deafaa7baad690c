#include "readers/folded/survey.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/conventions.h"

namespace traceconv::folded {

void Survey::Column::add(Count count) {
  total += std::fabs(count);
  while (needed_unit + 1 < std::size(kScaledUnits) && !is_whole(count * kScaledUnits[needed_unit].scale)) ++needed_unit;
}

// A diff lists each stack once, so "thread 1 40" and "thread 2 7" are numbered frames.
void Survey::add(const StackLine& line) {
  constexpr size_t kComparedBytes = 64 << 10;
  last_.add(line.count());
  if (!may_have_two_counts_) return;
  const std::optional<StackLine> first = parse_line(line.stack);
  may_have_two_counts_ =
      first && !first->stack.empty() &&
      (first_stacks_.memory() > kComparedBytes || first_stacks_.add(first->stack.substr(0, kComparedBytes)).is_new);
  if (first) first_.add(first->count());
}

Layout Survey::layout() const {
  constexpr Count kLargestTotal = 0x1p53L;  // Viewers add in doubles.
  const Column first = may_have_two_counts_ ? first_ : Column();
  size_t unit = std::max(first.needed_unit, last_.needed_unit);
  while (unit > 0 && std::max(first.total, last_.total) * kScaledUnits[unit].scale > kLargestTotal) --unit;
  return {may_have_two_counts_ && first_stacks_.size() != 0, kScaledUnits[unit].scale, kScaledUnits[unit].name};
}

}  // namespace traceconv::folded
