#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>

#include "converter/ir/ids.h"

namespace traceconv::nettrace_writer {

// An item for each frame, all zero at first. Like a StableVector, it may be read while one thread extends it, but a
// lookup is only a shift and a mask, which matters when there is one for each frame of each stack.
template <typename T>
class FramePages {
  static_assert(std::is_trivial_v<T>);

 public:
  void extend_to(uint32_t frame_limit) {
    for (; page_count_ * kPageItems < frame_limit; ++page_count_) {
      pages_[page_count_].reset(static_cast<T*>(std::calloc(kPageItems, sizeof(T))));
      if (pages_[page_count_] == nullptr) throw std::bad_alloc();
    }
  }

  T& operator[](FrameId frame) const { return pages_[index_of(frame) / kPageItems][index_of(frame) % kPageItems]; }

 private:
  struct Free {
    void operator()(T* items) const { std::free(items); }
  };
  using Page = std::unique_ptr<T[], Free>;

  // So large a page comes straight from the kernel, and costs only as far as it is touched.
  static constexpr size_t kPageItems = size_t{1} << 19;
  static constexpr size_t kMaxFrameCount = size_t{1} << 31;

  std::unique_ptr<Page[]> pages_ = std::make_unique<Page[]>(kMaxFrameCount / kPageItems);
  size_t page_count_ = 0;
};

}  // namespace traceconv::nettrace_writer
