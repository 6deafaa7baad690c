// The instructions of call frame information, which describe a function's frame from one address to the next.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "converter/base/byte_cursor.h"
#include "converter/symbols/unwind/frame_rule.h"

namespace traceconv::symbols {

// What many functions share: DWARF's CIE.
struct CommonEntry {
  uint64_t code_unit = 1;
  uint64_t data_unit = 1;  // Usually negative; it wraps around.
  uint64_t return_register = 0;
  uint8_t address_encoding = 0;
  bool has_augmentation = false;
  bool signal = false;
  ByteCursor instructions;
};

// A cursor's offsets are addresses, which relative pointers count from. Both throw InputError.
uint64_t take_signed_leb128(ByteCursor& in);
uint64_t take_encoded_address(ByteCursor& in, uint8_t encoding);

// The rule at `address`, in the function that begins at `start`. Throws InputError if the instructions are damaged.
std::optional<FrameRule> run_frame_program(const CommonEntry& common, ByteCursor instructions, uint64_t start,
                                           uint64_t address, bool is_arm);

}  // namespace traceconv::symbols
