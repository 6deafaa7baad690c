#pragma once

#include <atomic>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

#include "converter/base/paged/memory.h"
#include "converter/base/stable_vector.h"

namespace traceconv {

// A position in anything that has an operator[].
template <typename Array>
class IndexIterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using difference_type = ptrdiff_t;
  using reference = decltype(std::declval<Array&>()[0]);
  using value_type = std::remove_cvref_t<reference>;
  using pointer = std::add_pointer_t<reference>;

  IndexIterator() = default;
  IndexIterator(Array& array, ptrdiff_t index) : array_(&array), index_(index) {}

  reference operator*() const { return (*array_)[static_cast<size_t>(index_)]; }
  pointer operator->() const { return &**this; }
  reference operator[](ptrdiff_t steps) const { return *(*this + steps); }

  IndexIterator& operator+=(ptrdiff_t steps) { return *this = *this + steps; }
  IndexIterator& operator-=(ptrdiff_t steps) { return *this += -steps; }
  IndexIterator& operator++() { return *this += 1; }
  IndexIterator& operator--() { return *this -= 1; }
  IndexIterator operator++(int) { return std::exchange(*this, *this + 1); }
  IndexIterator operator--(int) { return std::exchange(*this, *this - 1); }
  friend IndexIterator operator+(IndexIterator at, ptrdiff_t steps) { return {*at.array_, at.index_ + steps}; }
  friend IndexIterator operator+(ptrdiff_t steps, IndexIterator at) { return at + steps; }
  friend IndexIterator operator-(IndexIterator at, ptrdiff_t steps) { return at + -steps; }
  friend ptrdiff_t operator-(IndexIterator a, IndexIterator b) { return a.index_ - b.index_; }
  bool operator==(const IndexIterator& other) const { return index_ == other.index_; }
  std::strong_ordering operator<=>(const IndexIterator& other) const { return index_ <=> other.index_; }

 private:
  Array* array_ = nullptr;
  ptrdiff_t index_ = 0;
};

// A vector in paged memory. Its items never move, so other threads may read them while one thread appends.
template <typename T>
class PagedArray {
 public:
  PagedArray() = default;
  PagedArray(PagedArray&& other) noexcept { *this = std::move(other); }
  PagedArray& operator=(PagedArray&& other) noexcept {
    std::swap(first_, other.first_);
    std::swap(later_, other.later_);
    size_ = other.size_.exchange(size());
    return *this;
  }
  ~PagedArray() {
    if constexpr (!std::is_trivially_destructible_v<T>) std::destroy(begin(), end());
    if (first_ != nullptr) std::allocator<T>().deallocate(first_, per_page());
    for (uint32_t page = 0; later_ != nullptr && page < later_->size(); ++page)
      PagedMemory::free((*later_)[page], PagedMemory::kPageBytes);
  }

  uint32_t size() const { return size_.load(std::memory_order_acquire); }
  bool empty() const { return size() == 0; }
  T& operator[](size_t index) { return *address(index); }
  const T& operator[](size_t index) const { return *address(index); }
  T& back() { return *address(size() - 1); }

  IndexIterator<PagedArray> begin() { return {*this, 0}; }
  IndexIterator<PagedArray> end() { return {*this, size()}; }
  IndexIterator<const PagedArray> begin() const { return {*this, 0}; }
  IndexIterator<const PagedArray> end() const { return {*this, size()}; }

  T& push_back(T item) {
    const uint32_t index = size();
    if (index % per_page() == 0) add_page();
    T* added = std::construct_at(address(index), std::move(item));
    size_.store(index + 1, std::memory_order_release);
    return *added;
  }

  // It never shrinks.
  void grow_to(size_t count) {
    while (size() < count) push_back(T());
  }

 private:
  static constexpr size_t per_page() { return PagedMemory::kPageBytes / sizeof(T); }

  T* address(size_t index) const {
    if (index < per_page()) [[likely]]
      return first_ + index;
    T* item = (*later_)[static_cast<uint32_t>(index / per_page() - 1)] + index % per_page();
    PagedMemory::note_use(item);
    return item;
  }

  void add_page() {
    if (first_ == nullptr) {
      first_ = std::allocator<T>().allocate(per_page());
      return;
    }
    if (later_ == nullptr) later_ = std::make_unique<StableVector<T*>>();
    later_->push(static_cast<T*>(PagedMemory::allocate(PagedMemory::kPageBytes)));
  }

  T* first_ = nullptr;  // On the heap, so that a small table is as fast as a vector and never needs a file.
  std::unique_ptr<StableVector<T*>> later_;
  std::atomic<uint32_t> size_ = 0;
};

}  // namespace traceconv
