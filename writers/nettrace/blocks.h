// The container: blocks, and the compressed rows of an event block.
#pragma once

#include <bit>
#include <optional>
#include <string_view>
#include <utility>

#include "converter/base/buffer.h"
#include "converter/ir/trace_info.h"
#include "schemas/nettrace.h"

namespace traceconv::nettrace_writer {

namespace wire = nettrace_wire;

// A block is closed once it has this size, which leaves room for any one row below wire::kMaxBlockSize.
constexpr size_t kFullBlockSize = size_t{4} << 20;
// TraceEvent mishandles more, silently.
constexpr size_t kMaxPayloadSize = 65000;
constexpr size_t kMaxFrames = 8190;

// Two capture threads number the rows, so that bookkeeping can be put between blocks that are already encoded.
constexpr uint32_t kEventCapture = 0;
constexpr uint32_t kSystemCapture = 1;

// Pass the result to end_block(), after the body.
size_t begin_block(Buffer& to);
void end_block(Buffer& to, size_t begun, wire::BlockKind kind);

// Items that start with their 2-byte size: pass the result to end_sized(), after the item.
size_t begin_sized(Buffer& to);
void end_sized(Buffer& to, size_t begun);

// Appends blocks of one kind that hold as many of the rows as fit.
class RowBlocks {
 public:
  explicit RowBlocks(wire::BlockKind kind) : kind_(kind) {}

  void add(std::string_view row);
  void move_to(Buffer& to);

 private:
  wire::BlockKind kind_;
  Buffer bytes_;
  size_t begun_ = 0;
};

void append_file_header(Buffer& to, const TraceInfo& info, uint32_t cpu_count, int64_t first_ns, int64_t shift_ns);
// Ends the life of stack and label ids. A number beyond the last row's reports lost events.
void append_sequence_point(Buffer& to, int64_t ticks, uint32_t event_sequence, uint32_t system_sequence);

struct RowHeader {
  int64_t ticks = 0;
  uint32_t metadata = 0;
  uint32_t thread = 0;
  uint32_t cpu = 0;
  uint32_t stack = 0;
  uint32_t labels = 0;
};

// Appends event blocks whose rows are in time order and all from one capture thread.
class EventBlocks {
 public:
  EventBlocks(Buffer& to, uint32_t capture_thread, uint32_t last_sequence)
      : to_(to), capture_thread_(capture_thread), sequence_(last_sequence) {}

  // The payload is `number` as a varint, if there is one, and then `bytes`.
  [[gnu::always_inline]] void add(const RowHeader& row, std::string_view bytes, std::optional<uint64_t> number = {}) {
    const bool is_first = !begun_;
    if (is_first) [[unlikely]]
      begin(row.ticks);
    const auto size = static_cast<uint32_t>(bytes.size() + (number ? (std::bit_width(*number | 1) + 6) / 7 : 0));
    char* const flags_at = to_.room(kMaxHeaderSize + size);
    // Stores through `at` could change any member, as far as the compiler knows.
    const RowHeader last = std::exchange(last_, row);
    const uint32_t last_size = std::exchange(last_size_, size);
    char* at = flags_at + 1;
    unsigned flags = wire::kRowSorted;
    at = put_if_changed(at, flags, wire::kRowMetadata, row.metadata, last.metadata);
    if (row.cpu != last.cpu || is_first) {
      flags |= wire::kRowCapture;
      at = put_number(put_number(put_number(at, is_first ? sequence_ : 0), capture_thread_), row.cpu);
    }
    at = put_if_changed(at, flags, wire::kRowThread, row.thread, last.thread);
    at = put_if_changed(at, flags, wire::kRowStack, row.stack, last.stack);
    at = put_step(at, static_cast<uint64_t>(row.ticks) - static_cast<uint64_t>(last.ticks));
    at = put_if_changed(at, flags, wire::kRowLabels, row.labels, last.labels);
    at = put_if_changed(at, flags, wire::kRowPayloadSize, size, last_size);
    *flags_at = static_cast<char>(flags);
    if (number) at = put_number(at, *number);
    to_.advance_to(store_short(at, bytes));
    ++sequence_;
    if (to_.size() >= full_at_) [[unlikely]]
      close();
  }

  // Ends the open block, if there is one.
  [[gnu::noinline]] void close();
  uint32_t sequence() const { return sequence_; }

 private:
  static constexpr size_t kMaxHeaderSize = 64;

  [[gnu::always_inline]] static char* put_number(char* at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = static_cast<char>(value | 0x80);
    *at = static_cast<char>(value);
    return at + 1;
  }
  [[gnu::always_inline]] static char* put_if_changed(char* at, unsigned& flags, uint8_t flag, uint32_t now,
                                                     uint32_t before) {
    if (now == before) return at;
    flags |= flag;
    return put_number(at, now);
  }
  // Whether a step in time takes one byte or two cannot be predicted.
  [[gnu::always_inline]] static char* put_step(char* at, uint64_t value) {
    if (value >> 14 != 0) return put_number(at, value);
    const uint64_t has_more = value >> 7 != 0 ? 1 : 0;
    store(at, static_cast<uint16_t>((value & 0x7f) | has_more << 7 | (value >> 7) << 8));
    return at + 1 + has_more;
  }

  [[gnu::noinline]] void begin(int64_t ticks);

  Buffer& to_;
  uint32_t capture_thread_;
  uint32_t sequence_;
  std::optional<size_t> begun_;
  RowHeader last_;
  uint32_t last_size_ = 0;
  size_t full_at_ = 0;
};

}  // namespace traceconv::nettrace_writer
