// A trace may have a sequence for each of its many short threads, and never says when one is over. So the tables of a
// sequence lie in paged memory while they are small. The few that grow large are on the heap, and are charged.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "converter/base/hash.h"
#include "converter/base/paged/memory.h"

namespace traceconv::perfetto {

constexpr size_t kLargestPagedBlock = 8 << 10;

// What to charge for tables that hold so many bytes, in blocks that may be half empty.
constexpr size_t unless_paged(size_t bytes) { return bytes > kLargestPagedBlock / 2 ? bytes : 0; }

template <typename T>
struct SmallPagedAllocator {
  using value_type = T;

  SmallPagedAllocator() = default;
  template <typename Other>
  SmallPagedAllocator(const SmallPagedAllocator<Other>&) {}  // NOLINT(*-explicit-*): robin_map converts it.

  static bool is_paged(size_t count) { return count <= kLargestPagedBlock / sizeof(T); }
  T* allocate(size_t count) {
    return is_paged(count) ? PagedAllocator<T>().allocate(count) : std::allocator<T>().allocate(count);
  }
  void deallocate(T* items, size_t count) {
    is_paged(count) ? PagedAllocator<T>().deallocate(items, count) : std::allocator<T>().deallocate(items, count);
  }
  bool operator==(const SmallPagedAllocator&) const = default;
};

template <typename T>
using SequenceVector = std::vector<T, SmallPagedAllocator<T>>;
using SequenceBytes = std::basic_string<char, std::char_traits<char>, SmallPagedAllocator<char>>;
template <typename T>
using SequenceMap =
    tsl::robin_map<uint64_t, T, NumberHash, std::equal_to<uint64_t>, SmallPagedAllocator<std::pair<uint64_t, T>>>;

}  // namespace traceconv::perfetto
