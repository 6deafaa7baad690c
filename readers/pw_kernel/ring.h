// The records of a ring, oldest first. A dump has no header: it is the slots, and may go on with the index of the
// next slot to write, in one word.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "readers/pw_kernel/firmware.h"

namespace traceconv::pw_kernel {

constexpr size_t kSlotSize = 16;
constexpr int64_t kTicksPerStamp = 256;
constexpr int kStampBits = 26;

enum class RecordKind : uint8_t { kSwitch, kSpanBegin, kSpanEnd };

struct Record {
  uint32_t slot = 0;
  uint32_t header = 0;
  std::array<uint32_t, 3> words{};  // A span's are its message: the token, then the arguments, low byte first.
  bool follows_hole = false;

  static Record at(std::string_view slots, uint32_t slot, ByteOrder order);

  uint64_t offset() const { return uint64_t{slot} * kSlotSize; }
  bool is_used() const { return (header | words[0] | words[1] | words[2]) != 0; }
  RecordKind kind() const { return static_cast<RecordKind>(header >> kStampBits); }
  bool is_defined() const { return kind() <= RecordKind::kSpanEnd; }
  uint32_t stamp() const { return header & ((1U << kStampBits) - 1); }

  // Of a switch.
  uint32_t outgoing() const { return words[0]; }  // 0 at boot.
  uint32_t incoming() const { return words[1]; }
  uint8_t outgoing_state() const { return static_cast<uint8_t>(words[2]); }
};

struct Ring {
  std::vector<Record> records;
  bool is_order_sure = true;
  bool needs_index = false;  // Whether the word after the slots told something that they do not.
  bool is_cut = false;       // Records are then missing before the one in the lowest slot.
  uint64_t undefined = 0;    // Records of an undefined type, which are left out.
  uint64_t first_undefined_offset = 0;
  uint64_t hole_slots = 0;  // Unused ones before a used one, which the kernel does not leave.
  uint64_t first_hole_offset = 0;
};

Ring read_ring(std::string_view dump, const Firmware& firmware);

// The stamps that pass between a record and the one before it. A small step back is no overflow: the kernel reads the
// clock before it claims a slot, and an interrupt may come between.
int64_t stamps_before(std::span<const Record> records, size_t index);

}  // namespace traceconv::pw_kernel
