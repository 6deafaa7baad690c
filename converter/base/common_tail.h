#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "converter/base/bytes.h"

namespace traceconv {

// How many items two packed lists have in common at their ends, as the stacks of one thread do at their roots.
template <typename Item>
size_t common_tail(std::string_view a, std::string_view b) {
  constexpr size_t kWord = sizeof(uint64_t);
  static_assert(sizeof(Item) == kWord || sizeof(Item) == kWord / 2);
  const size_t most = std::min(a.size(), b.size());
  size_t size = 0;
  while (most - size >= kWord && load<uint64_t>(a.end() - size - kWord) == load<uint64_t>(b.end() - size - kWord))
    size += kWord;
  const size_t more = size + sizeof(Item);
  if (sizeof(Item) < kWord && more <= most && load<Item>(a.end() - more) == load<Item>(b.end() - more)) size = more;
  return size / sizeof(Item);
}

}  // namespace traceconv
