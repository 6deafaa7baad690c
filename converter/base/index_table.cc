#include "converter/base/index_table.h"

#include <algorithm>
#include <utility>

namespace traceconv {

void IndexTable::clear() {
  if (size_ != 0) std::fill(slots_.begin(), slots_.end(), Slot());
  size_ = 0;
}

void IndexTable::grow() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::max<size_t>(16, slots_.size() * 2)));
  for (const Slot slot : old) {
    if (slot.index != kAbsent) place(slot);
  }
}

}  // namespace traceconv
