#pragma once

#include <cstdlib>
#include <string_view>
#include <utility>

#include "converter/base/bytes.h"

namespace traceconv {

// A growing run of bytes that, unlike std::string, never fills what it allocates.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { std::free(begin_); }

  char* data() { return begin_; }
  const char* data() const { return begin_; }
  size_t size() const { return end_ - begin_; }
  size_t capacity() const { return limit_ - begin_; }
  size_t spare() const { return limit_ - end_; }
  bool empty() const { return end_ == begin_; }
  std::string_view view() const { return {begin_, size()}; }

  // For hot loops: ask for room once, store through the pointer, then say where the bytes end.
  char* room(size_t bytes) {
    if (spare() < bytes) [[unlikely]]
      grow(bytes);
    return end_;
  }
  void advance_to(char* end) { end_ = end; }

  // Adds `bytes` undefined bytes and returns the first.
  char* extend(size_t bytes) {
    char* at = room(bytes);
    end_ += bytes;
    return at;
  }
  void append(std::string_view bytes) { store_bytes(extend(bytes.size()), bytes); }
  void push(char byte) { *extend(1) = byte; }
  template <typename T>
  void put(T value) {
    store(extend(sizeof(T)), value);
  }
  void put_varint(uint64_t value) { end_ = store_varint(room(kMaxVarintSize), value); }
  // A varint length, then the bytes.
  void put_sized(std::string_view bytes) {
    end_ = store_bytes(store_varint(room(kMaxVarintSize + bytes.size()), bytes.size()), bytes);
  }

  void clear() { end_ = begin_; }
  void truncate(size_t size) { end_ = begin_ + size; }
  void drop_front(size_t bytes);

  void swap(Buffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

 private:
  [[gnu::noinline]] void grow(size_t bytes);

  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace traceconv
