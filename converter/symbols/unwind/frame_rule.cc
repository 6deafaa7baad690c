// The part of DWARF's stack machine that call frame information may use.
#include "converter/symbols/unwind/frame_rule.h"

#include <dwarf.h>

#include <algorithm>

namespace traceconv::symbols {
namespace {

constexpr int kMaxOperations = 1000;  // Branches can loop.

std::optional<uint64_t> binary_operation(uint8_t code, uint64_t a, uint64_t b) {
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  // clang-format off
  switch (code) {
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_div: if (b == 0) break; return signed_b == -1 ? 0 - a : static_cast<uint64_t>(signed_a / signed_b);
    case DW_OP_mod: if (b == 0) break; return a % b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return signed_a >> std::min<uint64_t>(b, 63);
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_lt: return signed_a < signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_ge: return signed_a >= signed_b;
    default: break;
  }
  // clang-format on
  return std::nullopt;
}

class StackMachine {
 public:
  StackMachine(const Registers& registers, const StackCopy& stack, uint64_t frame_base)
      : registers_(registers), stack_(stack), frame_base_(frame_base) {}

  std::optional<uint64_t> run(std::span<const Operation> expression) {
    size_t at = 0;
    for (int steps = 0; at < expression.size() && !failed_; ++steps) {
      if (steps == kMaxOperations) return std::nullopt;
      const Operation& operation = expression[at++];
      if (operation.code != DW_OP_skip && operation.code != DW_OP_bra) {
        execute(operation);
      } else if (operation.code == DW_OP_skip || pop() != 0) {
        const uint64_t target = operation.offset + 3 + static_cast<uint64_t>(static_cast<int16_t>(operation.first));
        const auto is_target = [target](const Operation& other) { return other.offset == target; };
        at = std::find_if(expression.begin(), expression.end(), is_target) - expression.begin();
      }
    }
    const uint64_t result = pop();
    return failed_ ? std::nullopt : std::optional(result);
  }

 private:
  void push(std::optional<uint64_t> value) {
    failed_ = failed_ || !value || size_ == values_.size();
    if (!failed_) values_[size_++] = *value;
  }
  uint64_t peek(uint64_t depth) {
    failed_ = failed_ || depth >= size_;
    return failed_ ? 0 : values_[size_ - 1 - depth];
  }
  uint64_t pop() {
    const uint64_t value = peek(0);
    if (!failed_) --size_;
    return value;
  }
  void push_register(uint64_t number, uint64_t offset) {
    const std::optional<uint64_t> value = registers_[number];
    push(value ? std::optional(*value + offset) : std::nullopt);
  }
  void push_memory(uint64_t address, uint64_t size) {
    const std::optional<uint64_t> word = stack_.word_at(address);
    push(word && size < 8 ? std::optional(*word & ((uint64_t{1} << size * 8) - 1)) : word);
  }
  // Moves the top value down, below the next `count` - 1.
  void rotate(size_t count) {
    peek(count - 1);
    if (!failed_) std::rotate(&values_[size_ - count], &values_[size_ - 1], values_.data() + size_);
  }

  void execute(const Operation& operation) {
    const uint8_t code = operation.code;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return push(code - DW_OP_lit0);
    if (code >= DW_OP_const1u && code <= DW_OP_consts) return push(operation.first);
    if (code >= DW_OP_reg0 && code <= DW_OP_reg31) return push_register(code - DW_OP_reg0, 0);
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31) return push_register(code - DW_OP_breg0, operation.first);
    // clang-format off
    switch (code) {
      case DW_OP_nop: case DW_OP_stack_value: return;
      case DW_OP_regx: return push_register(operation.first, 0);
      case DW_OP_bregx: return push_register(operation.first, operation.second);
      case DW_OP_call_frame_cfa: return push(frame_base_);
      case DW_OP_deref: return push_memory(pop(), 8);
      case DW_OP_deref_size: return push_memory(pop(), operation.first);
      case DW_OP_dup: return push(peek(0));
      case DW_OP_over: return push(peek(1));
      case DW_OP_pick: return push(peek(operation.first));
      case DW_OP_drop: pop(); return;
      case DW_OP_swap: return rotate(2);
      case DW_OP_rot: return rotate(3);
      case DW_OP_neg: return push(0 - pop());
      case DW_OP_not: return push(~pop());
      case DW_OP_abs: { const uint64_t value = pop(); return push(std::min(value, 0 - value)); }
      case DW_OP_plus_uconst: return push(pop() + operation.first);
      default: break;
    }
    // clang-format on
    const uint64_t b = pop();
    const uint64_t a = pop();
    push(binary_operation(code, a, b));
  }

  const Registers& registers_;
  const StackCopy& stack_;
  uint64_t frame_base_;
  std::array<uint64_t, 32> values_{};
  size_t size_ = 0;
  bool failed_ = false;
};

}  // namespace

std::optional<uint64_t> evaluate(std::span<const Operation> expression, const Registers& registers,
                                 const StackCopy& stack, uint64_t frame_base) {
  return StackMachine(registers, stack, frame_base).run(expression);
}

}  // namespace traceconv::symbols
