#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace traceconv {

// The entries of a map from names to counts, from the largest count on. They point into the map.
template <typename Counts>
std::vector<std::pair<std::string_view, uint64_t>> by_count(const Counts& counts) {
  std::vector<std::pair<std::string_view, uint64_t>> entries(counts.begin(), counts.end());
  std::ranges::stable_sort(entries, [](const auto& a, const auto& b) { return a.second > b.second; });
  return entries;
}

}  // namespace traceconv
