// The container: blocks, and the compressed rows of an event block.
#pragma once

#include <optional>
#include <string_view>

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

  [[gnu::always_inline]] void add(const RowHeader& row, std::string_view payload) {
    if (!begun_) [[unlikely]]
      begin(row.ticks);
    char* const flags_at = to_.room(kMaxHeaderSize + payload.size());
    char* at = flags_at + 1;
    unsigned flags = wire::kRowSorted;
    const auto put_if_changed = [&](uint8_t flag, uint32_t now, uint32_t before) {
      if (now == before) return;
      flags |= flag;
      at = store_varint(at, now);
    };
    put_if_changed(wire::kRowMetadata, row.metadata, last_.metadata);
    if (row.cpu != last_.cpu || is_first_) {
      flags |= wire::kRowCapture;
      at = store_varint(store_varint(store_varint(at, is_first_ ? sequence_ : 0), capture_thread_), row.cpu);
    }
    put_if_changed(wire::kRowThread, row.thread, last_.thread);
    put_if_changed(wire::kRowStack, row.stack, last_.stack);
    at = store_varint(at, static_cast<uint64_t>(row.ticks) - static_cast<uint64_t>(last_.ticks));
    put_if_changed(wire::kRowLabels, row.labels, last_.labels);
    put_if_changed(wire::kRowPayloadSize, static_cast<uint32_t>(payload.size()), last_size_);
    *flags_at = static_cast<char>(flags);
    to_.advance_to(store_bytes(at, payload));
    last_ = row;
    last_size_ = static_cast<uint32_t>(payload.size());
    is_first_ = false;
    ++sequence_;
    if (to_.size() - *begun_ >= kFullBlockSize) [[unlikely]]
      close();
  }

  // Ends the open block, if there is one.
  void close();
  uint32_t sequence() const { return sequence_; }

 private:
  static constexpr size_t kMaxHeaderSize = 64;

  void begin(int64_t ticks);

  Buffer& to_;
  uint32_t capture_thread_;
  uint32_t sequence_;
  std::optional<size_t> begun_;
  RowHeader last_;
  uint32_t last_size_ = 0;
  bool is_first_ = true;
};

}  // namespace traceconv::nettrace_writer
