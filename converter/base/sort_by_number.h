#pragma once

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <span>

namespace traceconv {

// Sorts by a member such as an address. Comparing nothing else needs no branches.
template <auto kNumber, typename Item>
void sort_by_number(std::span<Item> items) {
  boost::sort::pdqsort_branchless(items.begin(), items.end(),
                                  [](const Item& a, const Item& b) { return a.*kNumber < b.*kNumber; });
}

// `is_before` orders the items that have one number.
template <auto kNumber, typename Item, typename Tie>
void sort_by_number(std::span<Item> items, Tie is_before) {
  sort_by_number<kNumber>(items);
  for (auto first = items.begin(), end = first; first != items.end(); first = end) {
    end = std::find_if(first + 1, items.end(), [&](const Item& item) { return item.*kNumber != (*first).*kNumber; });
    if (end - first > 1) std::sort(first, end, is_before);
  }
}

}  // namespace traceconv
