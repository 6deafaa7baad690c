#pragma once

#include "converter/ir/record_type.h"
#include "readers/common/holes.h"
#include "readers/nettrace/container.h"

namespace traceconv::nettrace {

struct Row {
  int64_t ticks = 0;
  uint64_t thread = 0;  // Before version 6 the system's id; then an index into the thread table.
  uint64_t capture_thread = 0;
  uint32_t metadata_id = 0;
  uint32_t sequence = 0;
  uint32_t cpu = 0;
  uint32_t stack_id = 0;
  uint32_t labels_id = 0;  // Version 6.
  Guid activity{};         // Before version 6.
  Guid related_activity{};
  std::string_view payload{};
  uint64_t offset = 0;  // Of the payload.
};

// The rows of an event block, or of a metadata block before version 6.
class RowReader {
 public:
  RowReader(ByteCursor block, bool is_v6) : in_(block), is_v6_(is_v6) {
    const auto header_size = in_.read<uint16_t>("block header size");
    if (header_size < wire::kEventBlockHeaderSize) in_.fail("the block's header is too short");
    is_compressed_ = (in_.take(header_size - sizeof(uint16_t), "block header").read<uint16_t>("block flags") &
                      wire::kCompressedHeaders) != 0;
  }

  // Null after the last one. Valid until the next call.
  const Row* next() {
    if (in_.empty()) return nullptr;
    // Zeros would read as the last row over and over, at the same time.
    if (in_.rest().starts_with(kHole)) in_.fail("a hole of zero bytes");
    is_compressed_ ? read_compressed_header() : read_plain_header();
    row_.offset = in_.place().offset;
    row_.payload = in_.bytes(payload_size_, "payload");
    if (!is_compressed_ && !is_v6_) in_.skip(std::min<uint64_t>(-payload_size_ % 4, in_.remaining()), "padding");
    return &row_;
  }

 private:
  void read_compressed_header() {
    const auto flags = in_.read<uint8_t>("row flags");
    if ((flags & wire::kRowMetadata) != 0) row_.metadata_id = static_cast<uint32_t>(in_.varint("metadata id"));
    if ((flags & wire::kRowCapture) != 0) {
      row_.sequence += static_cast<uint32_t>(in_.varint("sequence number")) + 1;
      row_.capture_thread = in_.varint("capture thread");
      row_.cpu = static_cast<uint32_t>(in_.varint("cpu"));
    } else if (is_v6_ || row_.metadata_id != 0) {
      ++row_.sequence;
    }
    if ((flags & wire::kRowThread) != 0) row_.thread = in_.varint("thread");
    if ((flags & wire::kRowStack) != 0) row_.stack_id = static_cast<uint32_t>(in_.varint("stack id"));
    row_.ticks = static_cast<int64_t>(static_cast<uint64_t>(row_.ticks) + in_.varint("time"));
    if (is_v6_) {
      if ((flags & wire::kRowLabels) != 0) row_.labels_id = static_cast<uint32_t>(in_.varint("label list"));
    } else {
      if ((flags & wire::kRowLabels) != 0) row_.activity = load<Guid>(in_.bytes(sizeof(Guid), "activity id").data());
      if ((flags & wire::kRowRelatedActivity) != 0) {
        row_.related_activity = load<Guid>(in_.bytes(sizeof(Guid), "related activity id").data());
      }
    }
    if ((flags & wire::kRowPayloadSize) != 0) payload_size_ = in_.varint("payload size");
  }

  void read_plain_header() {
    in_.skip(sizeof(uint32_t), "row size");
    row_.metadata_id = in_.read<uint32_t>("metadata id") & INT32_MAX;  // The top bit is about sorting.
    row_.sequence = in_.read<uint32_t>("sequence number");
    row_.thread = in_.read<uint64_t>("thread");
    row_.capture_thread = in_.read<uint64_t>("capture thread");
    row_.cpu = in_.read<uint32_t>("cpu");
    row_.stack_id = in_.read<uint32_t>("stack id");
    row_.ticks = in_.read<int64_t>("time");
    if (is_v6_) {
      row_.labels_id = in_.read<uint32_t>("label list");
    } else {
      row_.activity = load<Guid>(in_.bytes(sizeof(Guid), "activity id").data());
      row_.related_activity = load<Guid>(in_.bytes(sizeof(Guid), "related activity id").data());
    }
    payload_size_ = in_.read<uint32_t>("payload size");
  }

  ByteCursor in_;
  bool is_v6_;
  bool is_compressed_;
  uint64_t payload_size_ = 0;
  Row row_;
};

}  // namespace traceconv::nettrace
