// Protobuf encoding into a Buffer. Unlike protozero's writer, it moves no bytes for a message below 128 of them.
#pragma once

#include <cstring>
#include <string_view>

#include "converter/base/buffer.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto_writer {

// Sequences keep their ids, and clear their state as they go, so that a reader's memory is bounded too.
constexpr uint32_t kEventSequence = 1;
constexpr uint32_t kHeapSequence = 2;
constexpr uint32_t kFirstSampleSequence = 3;

class ProtoWriter {
 public:
  explicit ProtoWriter(Buffer& to) : to_(to) {}

  [[gnu::always_inline]] void number(uint32_t field, uint64_t value) {
    to_.advance_to(store_varint(tag(field, kVarint, kMaxVarintSize), value));
  }
  void fixed64(uint32_t field, uint64_t bits) { to_.advance_to(store(tag(field, kFixed64, sizeof(bits)), bits)); }
  void bytes(uint32_t field, std::string_view value) {
    to_.advance_to(store_bytes(store_varint(tag(field, kSized, kMaxVarintSize + value.size()), value.size()), value));
  }
  // Writes nothing for an empty text.
  void text(uint32_t field, std::string_view value) {
    if (!value.empty()) bytes(field, value);
  }

  // A nested message or a packed list, whose contents `fill` writes.
  template <typename Fill>
  [[gnu::always_inline]] void message(uint32_t field, Fill fill) {
    to_.advance_to(tag(field, kSized, 1) + 1);
    const size_t start = to_.size();
    fill();
    const size_t size = to_.size() - start;
    if (size >= 0x80) return widen_length(start, size);
    to_.data()[start - 1] = static_cast<char>(size);
  }

  template <typename Fill>
  [[gnu::always_inline]] void packet(uint32_t sequence, Fill fill) {
    message(pftrace::Trace::kPacket, [&] {
      number(pftrace::TracePacket::kSequenceId, sequence);
      fill();
    });
  }

  // An entry of InternedData that is only a text.
  void interned_text(uint32_t field, uint64_t iid, std::string_view value) {
    message(field, [&] {
      number(pftrace::InternedText::kIid, iid);
      bytes(pftrace::InternedText::kText, value);
    });
  }

 private:
  enum Wire : uint32_t { kVarint = 0, kFixed64 = 1, kSized = 2 };

  // Returns the place for a body of at most `size` bytes.
  [[gnu::always_inline]] char* tag(uint32_t field, Wire wire, size_t size) {
    return store_varint(to_.room(kMaxVarintSize + size), field << 3 | wire);
  }

  [[gnu::noinline]] void widen_length(size_t start, size_t size) {
    const size_t extra = (std::bit_width(size) - 1) / 7;
    to_.extend(extra);
    std::memmove(to_.data() + start + extra, to_.data() + start, size);
    store_varint(to_.data() + start - 1, size);
  }

  Buffer& to_;
};

}  // namespace traceconv::perfetto_writer
