#pragma once

#include <cstddef>
#include <vector>

namespace traceconv {

template <typename T>
[[gnu::noinline]] void double_capacity(std::vector<T>& items) {
  items.reserve(2 * items.size() + 16);
}

// push_back() for hot loops: in a large module GCC leaves that as a call. `item` is not one of `items`.
template <typename T>
[[gnu::always_inline, gnu::flatten]] inline T& append_inline(std::vector<T>& items, const T& item) {
  if (items.end() == items.begin() + static_cast<ptrdiff_t>(items.capacity())) [[unlikely]]
    double_capacity(items);
  if (items.end() == items.begin() + static_cast<ptrdiff_t>(items.capacity())) __builtin_unreachable();
  items.push_back(item);
  return items.back();
}

template <typename T>
[[gnu::always_inline]] inline T& append_default(std::vector<T>& items) {
  static constexpr T kDefault{};
  return append_inline(items, kDefault);
}

}  // namespace traceconv
