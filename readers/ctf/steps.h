// Fields are decoded by lists of steps, which turn a stream's bits into the IR's packed fields.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "converter/base/buffer.h"
#include "readers/ctf/metadata/metadata.h"

namespace traceconv::ctf {

constexpr size_t kMaxEventSize = size_t{8} << 20;  // In the stream, and decoded. docs/formats/ctf.md states it.

// A slot keeps an integer for later steps, or for the caller. The first slots are those of the roles.
constexpr uint32_t kNoSlot = 0;
constexpr uint32_t slot_of(Role role) { return static_cast<uint32_t>(role); }

struct Step {
  enum Op : uint8_t {
    kAlign,    // To `size` bits.
    kCopy,     // `size` bytes that are laid out as the IR has them: a run of plain numbers.
    kInteger,  // Of `size` bits. It goes to `slot`, and its low `width` bytes to the output.
    kLeb128,   //
    kLabel,    // The name in `labels` of the integer in `slot`.
    kString,   // Up to a zero unit of `width` bytes.
    kText,     // The next four have a length: `size`, or what `slot` holds.
    kBlob,     //
    kBlock,    // Items of `width` bytes that need no change.
    kArray,    // Items that `body` decodes.
    kSelect,   // Each step of `body` is a kOption, and `slot` chooses one. With `size` 0, none need fit.
    kOption,   // Its `labels` have the ranges. It is an array of no item or one, unless `width` is 0.
  };

  Op op = kAlign;
  uint8_t width = 0;
  bool is_big_endian = false;
  bool is_reversed = false;
  bool is_signed = false;
  bool is_bool = false;
  uint32_t slot = kNoSlot;
  uint64_t size = 0;
  std::vector<Step> body{};
  std::vector<Label> labels{};
};
using Steps = std::vector<Step>;

// Runs steps over the part of one packet that is in memory.
class StepRunner {
 public:
  static constexpr size_t kPadding = 16;  // This many bytes after the part must be readable.

  explicit StepRunner(uint32_t slot_count) : slots(slot_count) {}

  // `bytes` start at the packet's byte `first_byte`, and may be read up to the packet's bit `end_bit`.
  void set_window(const char* bytes, uint64_t first_byte, uint64_t end_bit) {
    bytes_ = bytes;
    first_byte_ = first_byte;
    end_bit_ = end_bit;
  }
  // Appends to `out`. If it returns false, `fault` says why, or is null if the fields pass the window's end.
  bool run(const Steps& steps, Buffer& out);
  uint64_t& operator[](Role role) { return slots[slot_of(role)]; }

  uint64_t bit = 0;  // From the packet's start.
  uint64_t clock = 0;
  const char* fault = nullptr;
  std::vector<uint64_t> slots;

 private:
  const char* here() const { return bytes_ + (bit / 8 - first_byte_); }
  uint64_t bits_left() const { return end_bit_ - bit; }
  uint64_t length_of(const Step& step) const { return step.slot == kNoSlot ? step.size : slots[step.slot]; }
  uint64_t read_bits(const Step& step) const;
  void keep(const Step& step, uint64_t value, uint64_t bits, Buffer& out);
  bool read_leb128(const Step& step, Buffer& out);
  bool read_string(const Step& step, Buffer& out);
  bool read_sized(const Step& step, Buffer& out);
  bool read_array(const Step& step, Buffer& out);
  bool read_option(const Step& step, Buffer& out);
  bool fail(const char* cause) {
    fault = cause;
    return false;
  }

  const char* bytes_ = nullptr;
  uint64_t first_byte_ = 0;
  uint64_t end_bit_ = 0;
};

}  // namespace traceconv::ctf
