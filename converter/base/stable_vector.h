#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

namespace traceconv {

// A vector whose items never move, so other threads may read them while one thread appends.
template <typename T>
class StableVector {
 public:
  StableVector() = default;
  StableVector(const StableVector&) = delete;
  StableVector& operator=(const StableVector&) = delete;
  ~StableVector() {
    for (uint32_t i = 0; i < size(); ++i) std::destroy_at(&(*this)[i]);
    for (size_t part = 0; part < parts_.size(); ++part) {
      if (parts_[part] != nullptr) std::allocator<T>().deallocate(parts_[part], kFirstSize << part);
    }
  }

  uint32_t size() const { return size_.load(std::memory_order_acquire); }
  T& operator[](uint32_t index) { return *address(index); }
  const T& operator[](uint32_t index) const { return *address(index); }

  uint32_t push(T item) {
    const uint32_t index = size();
    const size_t part = part_of(index);
    if (parts_[part] == nullptr) parts_[part] = std::allocator<T>().allocate(kFirstSize << part);
    std::construct_at(address(index), std::move(item));
    size_.store(index + 1, std::memory_order_release);
    return index;
  }

 private:
  // Each part is twice the size of the one before.
  static constexpr size_t kFirstBits = 6;
  static constexpr size_t kFirstSize = size_t{1} << kFirstBits;

  static size_t part_of(uint32_t index) { return 63 - __builtin_clzll(index + kFirstSize) - kFirstBits; }
  T* address(uint32_t index) const {
    const size_t part = part_of(index);
    return parts_[part] + (index + kFirstSize - (kFirstSize << part));
  }

  std::array<T*, 33 - kFirstBits> parts_{};
  std::atomic<uint32_t> size_ = 0;
};

}  // namespace traceconv
