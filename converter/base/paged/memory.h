// Memory for the tables that have an entry for each process, mapping or thread. The first megabytes come from the
// heap. The rest are mapped temporary files, whose pages are given back to the kernel whenever too many have been
// used. They return on their next use, so pointers stay valid on all threads. The budget is not charged for any of it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace traceconv {

class MemoryBudget;

// One for the whole process, and safe on any thread.
class PagedMemory {
 public:
  // What the kernel maps at once.
  static constexpr size_t kPageBytes = 64 << 10;

  // While it lives, files are made in `temp_dir`, and a share of `budget` may stay in memory.
  class Scope {
   public:
    Scope(std::string temp_dir, const MemoryBudget& budget);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    const std::string folder;
    const uint64_t usual_bytes;
    const uint64_t most_bytes;  // For tables that are in use all over.
  };

  // Throws MachineError if a file cannot be made.
  static void* allocate(size_t bytes);
  static void free(void* block, size_t bytes) noexcept;

  // Pages are only given back during these calls, so whatever walks a large table must make them. PagedArray does.
  static void note_use(const void* address) {
    const auto page = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address) / kPageBytes);
    if (used_pages_[page % used_pages_.size()].load(std::memory_order_relaxed) != page) [[unlikely]]
      note_new_page(page);
  }

 private:
  static void note_new_page(uint32_t page) noexcept;

  static inline std::array<std::atomic<uint32_t>, 2048> used_pages_{};  // Since pages were last given back.
};

template <typename T>
struct PagedAllocator {
  using value_type = T;

  PagedAllocator() = default;
  template <typename Other>
  explicit PagedAllocator(const PagedAllocator<Other>&) {}

  T* allocate(size_t count) { return static_cast<T*>(PagedMemory::allocate(count * sizeof(T))); }
  void deallocate(T* items, size_t count) { PagedMemory::free(items, count * sizeof(T)); }
  bool operator==(const PagedAllocator&) const = default;
};

// For the small parts of an entry of a PagedArray.
template <typename T>
using PagedVector = std::vector<T, PagedAllocator<T>>;
template <typename Key, typename T>
using PagedMap = std::map<Key, T, std::less<Key>, PagedAllocator<std::pair<const Key, T>>>;
using PagedString = std::basic_string<char, std::char_traits<char>, PagedAllocator<char>>;

}  // namespace traceconv
