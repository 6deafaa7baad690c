// How to get from a function's registers to its caller's. Registers have DWARF's numbers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "converter/base/bytes.h"

namespace traceconv::symbols {

constexpr uint8_t kX86FramePointer = 6;
constexpr uint8_t kX86StackPointer = 7;
constexpr uint8_t kX86ProgramCounter = 16;
constexpr uint8_t kArmFramePointer = 29;
constexpr uint8_t kArmLinkRegister = 30;
constexpr uint8_t kArmStackPointer = 31;
constexpr uint8_t kArmProgramCounter = 32;

class Registers {
 public:
  static constexpr size_t kCount = 33;

  std::optional<uint64_t> operator[](uint64_t number) const {
    if (number >= kCount || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }
  void set(uint8_t number, std::optional<uint64_t> value) {
    values_[number] = value.value_or(0);
    known_ = (known_ & ~(uint64_t{1} << number)) | uint64_t{value.has_value()} << number;
  }

 private:
  std::array<uint64_t, kCount> values_{};
  uint64_t known_ = 0;
};

struct StackCopy {
  uint64_t start = 0;
  std::string_view bytes;

  std::optional<uint64_t> word_at(uint64_t address) const {
    if (bytes.size() < 8 || address - start > bytes.size() - 8) return std::nullopt;
    return load<uint64_t>(bytes.data() + (address - start));
  }
};

struct Operation {
  uint8_t code = 0;  // DW_OP_*.
  uint64_t first = 0;
  uint64_t second = 0;
  uint64_t offset = 0;  // In the encoded expression; branches go by it.

  bool operator==(const Operation&) const = default;
};
using Expression = std::vector<Operation>;

// The value that an expression computes. Nothing if it needs what the sample lacks, or is malformed.
std::optional<uint64_t> evaluate(std::span<const Operation> expression, const Registers& registers,
                                 const StackCopy& stack, uint64_t frame_base);

// Registers that it does not mention keep their values. The stack pointer becomes the frame base (DWARF's CFA).
struct FrameRule {
  struct Saved {
    uint8_t number = 0;
    uint64_t offset = 0;  // From the frame base; it wraps around.
    bool operator==(const Saved&) const = default;
  };
  struct Computed {
    uint8_t number = 0;
    Expression value;
    bool operator==(const Computed&) const = default;
  };

  uint8_t base_register = 0;
  uint64_t base_offset = 0;
  Expression base_expression{};  // If it is not empty, it replaces the two above.
  std::vector<Saved> saved{};
  std::vector<Computed> computed{};
  uint8_t return_register = 0;
  bool outermost = false;
  bool signal = false;  // The "caller" was interrupted.

  bool operator==(const FrameRule&) const = default;
};

}  // namespace traceconv::symbols
