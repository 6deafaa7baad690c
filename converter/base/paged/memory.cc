#include "converter/base/paged/memory.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include "converter/base/bytes.h"
#include "converter/base/memory_budget.h"
#include "converter/base/os/file_mapping.h"
#include "converter/base/spin_mutex.h"

namespace traceconv {
namespace {

constexpr size_t kPagedPage = PagedMemory::kPageBytes;

// The files behind paged memory, and which of their blocks are free.
class PagedFiles {
 public:
  bool empty() const { return files_.empty(); }
  uint64_t bytes() const { return bytes_; }

  bool hold(const void* block) const {
    const auto after = files_.upper_bound(static_cast<const char*>(block));
    return after != files_.begin() && block < std::prev(after)->first + std::prev(after)->second;
  }

  void* take(size_t bytes, const std::string& folder) {
    void* block = bytes > kPagedPage ? map_file(bytes, folder) : take_small(rounded(bytes), folder);
    ++blocks_in_use_;
    return block;
  }

  void give_back(void* block, size_t bytes) {
    if (--blocks_in_use_ == 0) {
      while (!empty()) unmap_file(files_.begin()->first);
      *this = {};
    } else if (bytes > kPagedPage) {
      unmap_file(static_cast<char*>(block));
    } else {
      store(static_cast<char*>(block), std::exchange(free_list(rounded(bytes)), block));
    }
  }

  // Their contents stay in the files.
  void drop_pages() const {
    for (const auto& [start, size] : files_) drop_mapped_pages(start, size);
  }

 private:
  static constexpr size_t kStep = 16;
  static constexpr size_t kLargestStepped = 1024;
  static constexpr size_t kSlabBytes = 4 << 20;

  struct Slab {
    char* next = nullptr;
    size_t left = 0;
  };

  static size_t rounded(size_t bytes) {
    return bytes > kLargestStepped ? std::bit_ceil(bytes) : std::max(kStep, (bytes + kStep - 1) / kStep * kStep);
  }

  void*& free_list(size_t size) {
    return free_lists_[size > kLargestStepped ? kLargestStepped / kStep + std::bit_width(size) : size / kStep];
  }

  // Whole pages have slabs of their own, so that none of them straddles two.
  void* take_small(size_t size, const std::string& folder) {
    if (void*& first = free_list(size); first != nullptr)
      return std::exchange(first, load<void*>(static_cast<const char*>(first)));
    Slab& slab = size == kPagedPage ? pages_ : pieces_;
    if (slab.left < size) slab = {map_file(kSlabBytes, folder), kSlabBytes};
    slab.left -= size;
    return std::exchange(slab.next, slab.next + size);
  }

  // Writing the file first finds a full disk now, and not by a signal later. It also sets the size of the page cache's
  // pieces, which would otherwise be mapped by the megabyte.
  char* map_file(size_t size, const std::string& folder) {
    const File file = File::temporary(folder);
    const std::string zeros(kPagedPage, '\0');
    for (size_t written = 0; written < size; written += zeros.size()) file.write(zeros);
    char* start = map_for_writing(file, size);
    files_.emplace(start, size);
    bytes_ += size;
    return start;
  }

  void unmap_file(char* start) {
    const size_t size = files_.extract(start).mapped();
    unmap(start, size);
    bytes_ -= size;
  }

  std::map<char*, size_t, std::less<>> files_;
  uint64_t bytes_ = 0;
  size_t blocks_in_use_ = 0;
  Slab pages_;
  Slab pieces_;
  std::array<void*, kLargestStepped / kStep + 32> free_lists_{};  // A free block starts with the next one's address.
};

// Decides what comes from the heap, and when pages are given back.
class Pager {
 public:
  static Pager& instance() {
    static Pager pager;
    return pager;
  }

  void enter(const PagedMemory::Scope& scope) {
    const std::lock_guard lock(mutex_);
    scopes_.push_back(&scope);
    add_up_scopes();
  }

  void leave(const PagedMemory::Scope& scope) {
    const std::lock_guard lock(mutex_);
    std::erase(scopes_, &scope);
    add_up_scopes();
  }

  bool has_files() const { return has_files_; }

  void* allocate(size_t bytes) {
    if (heap_bytes_ + bytes <= usual_bytes_) {
      void* block = ::operator new(bytes);
      heap_bytes_ += bytes;
      return block;
    }
    const std::lock_guard lock(mutex_);
    if (files_.empty()) {
      mapped_.emplace();
      dropped_bytes_ = extra_bytes_ = 0;
      least_mapped_ = mapped_bytes();
    }
    void* block = files_.take(bytes, scopes_.empty() ? std::string() : scopes_.back()->folder);
    has_files_ = true;
    return block;
  }

  void free(void* block, size_t bytes) {
    if (has_files_) {
      const std::lock_guard lock(mutex_);
      if (files_.hold(block)) {
        files_.give_back(block, bytes);
        has_files_ = !files_.empty();
        if (!has_files_) mapped_.reset();
        return;
      }
    }
    heap_bytes_ -= bytes;
    ::operator delete(block);
  }

  // Returns whether it gave the pages back.
  bool count_new_page() {
    constexpr uint32_t kPagesPerLook = 8;
    if (!has_files_ || ++new_pages_ % kPagesPerLook != 0) return false;
    const std::lock_guard lock(mutex_);
    const uint64_t mapped = mapped_bytes();
    least_mapped_ = std::min(least_mapped_, mapped);
    if (mapped - least_mapped_ <= usual_bytes_ + extra_bytes_) return false;
    files_.drop_pages();
    count_dropped(mapped - least_mapped_);
    least_mapped_ = mapped_bytes();
    return true;
  }

 private:
  static constexpr uint64_t kWithoutScope = 8 << 20;

  void add_up_scopes() {
    uint64_t usual = 0;
    most_bytes_ = 0;
    for (const PagedMemory::Scope* scope : scopes_) {
      usual += scope->usual_bytes;
      most_bytes_ += scope->most_bytes;
    }
    usual_bytes_ = scopes_.empty() ? kWithoutScope : usual;
  }

  // If the same pages come back all the time, their threads are all running at once, and get twice the room.
  void count_dropped(uint64_t bytes) {
    constexpr uint64_t kMostRounds = 32;
    dropped_bytes_ += bytes;
    if (dropped_bytes_ / kMostRounds < files_.bytes()) return;
    dropped_bytes_ = 0;
    extra_bytes_ = std::min(2 * extra_bytes_ + usual_bytes_, most_bytes_);
  }

  uint64_t mapped_bytes() const { return mapped_ ? mapped_->now() : 0; }

  std::atomic<uint64_t> heap_bytes_ = 0;
  std::atomic<uint64_t> usual_bytes_ = kWithoutScope;  // For the heap, and again for pages of the files.
  std::atomic<bool> has_files_ = false;
  std::atomic<uint32_t> new_pages_ = 0;

  SpinMutex mutex_;  // For the rest.
  std::vector<const PagedMemory::Scope*> scopes_;
  PagedFiles files_;
  std::optional<MappedBytes> mapped_;  // While there are files.
  uint64_t least_mapped_ = 0;          // Since pages were last given back.
  uint64_t dropped_bytes_ = 0;
  uint64_t extra_bytes_ = 0;
  uint64_t most_bytes_ = 0;
};

}  // namespace

PagedMemory::Scope::Scope(std::string temp_dir, const MemoryBudget& budget)
    : folder(std::move(temp_dir)), usual_bytes(budget.sorter_bytes() / 4), most_bytes(budget.limit() / 4) {
  Pager::instance().enter(*this);
}

PagedMemory::Scope::~Scope() { Pager::instance().leave(*this); }

void* PagedMemory::allocate(size_t bytes) {
  void* block = Pager::instance().allocate(bytes);
  if (Pager::instance().has_files()) note_use(block);
  return block;
}

void PagedMemory::free(void* block, size_t bytes) noexcept {
  if (Pager::instance().has_files()) note_use(block);
  Pager::instance().free(block, bytes);
}

void PagedMemory::note_new_page(uint32_t page) noexcept {
  if (Pager::instance().count_new_page()) {
    for (std::atomic<uint32_t>& used : used_pages_) used.store(0, std::memory_order_relaxed);
  }
  used_pages_[page % used_pages_.size()].store(page, std::memory_order_relaxed);
}

}  // namespace traceconv
