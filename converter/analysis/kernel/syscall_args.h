// What the arguments of numbered system calls give away, where a trace does not say what the numbers mean.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "converter/ir/event.h"
#include "converter/ir/record_type.h"

namespace traceconv {

// A sys_enter record. Arguments that a call does not take are whatever the registers held.
struct NumberedCall {
  int64_t number = 0;
  std::array<uint64_t, 6> args{};

  // Nothing unless the fields are `id` and `args`, which are numbers or the kernel's text.
  static std::optional<NumberedCall> of(const Event& entry, const RecordType& type);
};

// Whether a thread of a 64-bit kernel runs a 32-bit program, whose calls have other numbers.
class ProgramWidth {
 public:
  // Takes each call of the thread.
  void follow(const NumberedCall& call);
  void forget() { state_ = State::kUnknown; }  // At an exec or an exit.
  bool is_32_bit() const { return state_ == State::k32; }

 private:
  enum class State : uint8_t { kUnknown, k32, k64 };
  State state_ = State::kUnknown;
};

// Tells x86-64 from arm64 by common calls whose arguments fit only one meaning of their number.
class MachineGuess {
 public:
  void add(const NumberedCall& call);
  bool has_enough() const { return x64_ + arm64_ >= kEnough; }
  std::string_view machine() const;  // As `uname -m` has it, or empty.

 private:
  static constexpr uint32_t kEnough = 100;
  uint32_t x64_ = 0;
  uint32_t arm64_ = 0;
};

}  // namespace traceconv
