#pragma once

#include <algorithm>

#include "readers/perf/recording.h"

namespace traceconv::perf {

// Some bytes of a part, in a buffer that is reused. Offsets are the file's.
class Window {
 public:
  void open(const Part& part, uint64_t begin, uint64_t size) {
    part_ = part;
    begin_ = begin;
    buffer_.clear();
    if (size != 0) buffer_.room(size + kOverhang);
    reach(begin + size);
  }

  // Reads on if need be, which may move the bytes. False if the part ends before `offset`.
  bool reach(uint64_t offset) {
    if (const uint64_t wanted = std::min(offset, part_.end); wanted > end()) {
      const size_t size = wanted - end();
      const uint64_t from = end();
      part_.input->read_at(from, buffer_.extend(size), size);
    }
    return offset <= part_.end;
  }

  // Has these bytes at hand, unless the part ends first. It may forget earlier ones, and reads a little ahead.
  bool hold(uint64_t offset, uint64_t size, uint64_t ahead = kReadAhead) {
    if (offset >= begin_ && offset + size <= end()) [[likely]]
      return true;
    return move_to(offset, size, ahead);
  }

  // Forgets the bytes before `offset`, and reads on to `end`.
  void slide(uint64_t offset, uint64_t end) {
    buffer_.drop_front(offset - begin_);
    begin_ = offset;
    reach(end);
  }

  const Part& part() const { return part_; }
  uint64_t end() const { return begin_ + buffer_.size(); }
  const char* at(uint64_t offset) const { return buffer_.data() + (offset - begin_); }
  // As many of them as were read.
  std::string_view bytes(uint64_t offset, uint64_t size) const { return buffer_.view().substr(offset - begin_, size); }
  // The record at `offset`, without its header.
  ByteCursor body(uint64_t offset, RecordHeader header, ByteOrder order) const {
    return {{at(offset) + RecordHeader::kSize, header.size - RecordHeader::kSize},
            part_.input->place(offset + RecordHeader::kSize),
            order};
  }

 private:
  // Room for a record that crosses the end. Pages that are not touched cost nothing.
  static constexpr size_t kOverhang = 128 << 10;
  // So little is still in the CPU's cache when it is looked at.
  static constexpr size_t kReadAhead = 64 << 10;

  [[gnu::noinline]] bool move_to(uint64_t offset, uint64_t size, uint64_t ahead) {
    if (offset + size > part_.end) return false;
    if (offset < begin_ || offset > end()) open(part_, offset, 0);
    slide(offset, offset + size + ahead);
    return true;
  }

  Part part_;
  uint64_t begin_ = 0;
  Buffer buffer_;
};

// The bytes that follow a record without being counted in its size. At most 2^62, so that sums cannot wrap.
inline uint64_t payload_size(RecordHeader header, std::string_view record, ByteOrder order) {
  const char* body = record.data() + RecordHeader::kSize;
  if (header.type == Record::kAuxtrace && header.size >= 16) {
    return std::min(load<uint64_t>(body, order), uint64_t{1} << 62);
  }
  // Old simpleperf has its tracing data inside the record.
  if (header.type == Record::kTracingData && header.size >= 12 && header.size <= 16) return load<uint32_t>(body, order);
  return 0;
}

}  // namespace traceconv::perf
