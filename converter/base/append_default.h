#pragma once

#include <vector>

namespace traceconv {

// emplace_back() for hot loops: GCC leaves that one as a call, but inlines push_back().
template <typename T>
[[gnu::always_inline]] inline T& append_default(std::vector<T>& items) {
  static constexpr T kDefault{};
  items.push_back(kDefault);
  return items.back();
}

}  // namespace traceconv
