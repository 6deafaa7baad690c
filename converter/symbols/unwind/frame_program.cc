#include "converter/symbols/unwind/frame_program.h"

#include <dwarf.h>

#include <array>
#include <utility>
#include <vector>

namespace traceconv::symbols {
namespace {

constexpr size_t kMaxExpressionSize = 64;
constexpr size_t kMaxRememberedStates = 64;
constexpr uint8_t kArmSignsReturnWithAddress = 0x2c;
constexpr uint8_t kArmSignsReturn = 0x2d;

template <typename Number>
uint64_t take_extended(ByteCursor& in) {
  return static_cast<uint64_t>(static_cast<int64_t>(in.read<Number>("operand")));
}

void take_operands(ByteCursor& in, Operation& operation) {
  const uint8_t code = operation.code;
  uint64_t& first = operation.first;
  if (code >= DW_OP_breg0 && code <= DW_OP_breg31) first = take_signed_leb128(in);
  // clang-format off
  switch (code) {
    case DW_OP_const1u: case DW_OP_pick: case DW_OP_deref_size: first = take_extended<uint8_t>(in); break;
    case DW_OP_const1s: first = take_extended<int8_t>(in); break;
    case DW_OP_const2u: first = take_extended<uint16_t>(in); break;
    case DW_OP_const2s: case DW_OP_skip: case DW_OP_bra: first = take_extended<int16_t>(in); break;
    case DW_OP_const4u: first = take_extended<uint32_t>(in); break;
    case DW_OP_const4s: first = take_extended<int32_t>(in); break;
    case DW_OP_const8u: case DW_OP_const8s: case DW_OP_addr: first = take_extended<int64_t>(in); break;
    case DW_OP_constu: case DW_OP_plus_uconst: case DW_OP_regx: first = in.varint("operand"); break;
    case DW_OP_consts: first = take_signed_leb128(in); break;
    case DW_OP_bregx: first = in.varint("operand"); operation.second = take_signed_leb128(in); break;
    default: break;
  }
  // clang-format on
}

// Appends the operations. An expression that is too long becomes empty, and fails when it is evaluated.
Expression parse_expression(std::string_view bytes, Expression expression) {
  for (ByteCursor in(bytes, {}); !in.empty();) {
    if (expression.size() == kMaxExpressionSize) return {};
    const uint64_t offset = bytes.size() - in.remaining();
    take_operands(in, expression.emplace_back(Operation{.code = in.read<uint8_t>("operation"), .offset = offset}));
  }
  return expression;
}

class FrameProgram {
 public:
  FrameProgram(const CommonEntry& common, uint64_t start, uint64_t address)
      : common_(common), location_(start), address_(address) {}

  void run(ByteCursor in) {
    while (!in.empty() && location_ <= address_) execute(in.read<uint8_t>("instruction"), in);
  }
  void keep_as_initial() { initial_ = state_.registers; }

  std::optional<FrameRule> rule(uint8_t register_count, uint8_t stack_pointer) const {
    if (common_.return_register >= register_count) return std::nullopt;
    FrameRule rule{.return_register = static_cast<uint8_t>(common_.return_register), .signal = common_.signal};
    if (!state_.base_expression.empty()) {
      rule.base_expression = parse_expression(state_.base_expression, {});
      if (rule.base_expression.empty()) return std::nullopt;
    } else if (state_.base_register < register_count) {
      rule.base_register = static_cast<uint8_t>(state_.base_register);
      rule.base_offset = state_.base_offset;
    } else {
      return std::nullopt;
    }
    rule.saved.reserve(8);
    for (uint8_t number = 0; number < register_count; ++number) add_register(number, number == stack_pointer, rule);
    return rule;
  }

 private:
  enum class How : uint8_t { kSame, kUndefined, kAtOffset, kIsOffset, kInRegister, kAtExpression, kIsExpression };
  struct Register {
    How how = How::kSame;
    uint64_t number = 0;
    std::string_view expression{};
  };
  using RegisterRules = std::array<Register, Registers::kCount>;
  struct State {
    uint64_t base_register = UINT64_MAX;
    uint64_t base_offset = 0;
    std::string_view base_expression;
    RegisterRules registers;
  };

  static std::string_view take_block(ByteCursor& in) { return in.bytes(in.varint("size"), "expression"); }
  uint64_t take_offset(ByteCursor& in) const { return in.varint("offset") * common_.data_unit; }
  uint64_t take_signed_offset(ByteCursor& in) const { return take_signed_leb128(in) * common_.data_unit; }

  // No rule for a vector register matters here.
  void set(uint64_t number, const Register& rule) {
    if (number < Registers::kCount) state_.registers[number] = rule;
  }
  void restore(uint64_t number) {
    if (number < Registers::kCount) state_.registers[number] = initial_[number];
  }
  void advance(uint64_t units) { location_ += units * common_.code_unit; }
  void set_base(uint64_t number) {
    state_.base_register = number;
    state_.base_expression = {};
  }

  void execute(uint8_t code, ByteCursor& in) {
    const uint8_t low = code & 0x3f;
    if (code >= DW_CFA_restore) return restore(low);
    if (code >= DW_CFA_offset) return set(low, {How::kAtOffset, take_offset(in)});
    if (code >= DW_CFA_advance_loc) return advance(low);
    // clang-format off
    switch (code) {
      case DW_CFA_nop: case kArmSignsReturn: case kArmSignsReturnWithAddress: return;
      case DW_CFA_GNU_args_size: in.varint("size"); return;
      case DW_CFA_set_loc: location_ = take_encoded_address(in, common_.address_encoding); return;
      case DW_CFA_advance_loc1: return advance(in.read<uint8_t>("distance"));
      case DW_CFA_advance_loc2: return advance(in.read<uint16_t>("distance"));
      case DW_CFA_advance_loc4: return advance(in.read<uint32_t>("distance"));
      case DW_CFA_def_cfa: set_base(in.varint("register")); [[fallthrough]];
      case DW_CFA_def_cfa_offset: state_.base_offset = in.varint("offset"); return;
      case DW_CFA_def_cfa_sf: set_base(in.varint("register")); [[fallthrough]];
      case DW_CFA_def_cfa_offset_sf: state_.base_offset = take_signed_offset(in); return;
      case DW_CFA_def_cfa_register: return set_base(in.varint("register"));
      case DW_CFA_def_cfa_expression: state_.base_expression = take_block(in); return;
      case DW_CFA_remember_state: case DW_CFA_restore_state: return switch_state(code, in);
      default: return execute_for_register(code, in.varint("register"), in);
    }
    // clang-format on
  }

  void execute_for_register(uint8_t code, uint64_t number, ByteCursor& in) {
    // clang-format off
    switch (code) {
      case DW_CFA_restore_extended: return restore(number);
      case DW_CFA_undefined: return set(number, {How::kUndefined});
      case DW_CFA_same_value: return set(number, {});
      case DW_CFA_register: return set(number, {How::kInRegister, in.varint("register")});
      case DW_CFA_offset_extended: return set(number, {How::kAtOffset, take_offset(in)});
      case DW_CFA_offset_extended_sf: return set(number, {How::kAtOffset, take_signed_offset(in)});
      case DW_CFA_GNU_negative_offset_extended: return set(number, {How::kAtOffset, 0 - take_offset(in)});
      case DW_CFA_val_offset: return set(number, {How::kIsOffset, take_offset(in)});
      case DW_CFA_val_offset_sf: return set(number, {How::kIsOffset, take_signed_offset(in)});
      case DW_CFA_expression: return set(number, {How::kAtExpression, 0, take_block(in)});
      case DW_CFA_val_expression: return set(number, {How::kIsExpression, 0, take_block(in)});
      default: in.fail("an unwind instruction is unknown");
    }
    // clang-format on
  }

  void switch_state(uint8_t code, const ByteCursor& in) {
    if (remembered_.size() == (code == DW_CFA_remember_state ? kMaxRememberedStates : 0))
      in.fail("the remembered unwind states do not add up");
    if (code == DW_CFA_remember_state) return remembered_.push_back(state_);
    state_ = remembered_.back();
    remembered_.pop_back();
  }

  void add_register(uint8_t number, bool is_stack_pointer, FrameRule& rule) const {
    // No branch can lead to an operation that was not in the table.
    constexpr uint64_t kNowhere = UINT64_MAX - 1;
    constexpr Operation kBase{.code = DW_OP_call_frame_cfa, .offset = kNowhere};
    const Register& found = state_.registers[number];
    if (found.how == How::kSame) return;
    Expression value;
    switch (found.how) {
      case How::kAtOffset:
        return rule.saved.push_back({number, found.number});
      case How::kUndefined:
        rule.outermost = rule.outermost || number == rule.return_register;
        return;
      case How::kIsOffset:
        if (is_stack_pointer && found.number == 0) return;
        value = {kBase, {.code = DW_OP_plus_uconst, .first = found.number}};
        break;
      case How::kInRegister:
        if (found.number == number) return;
        value = {{.code = DW_OP_regx, .first = found.number}};
        break;
      default:
        value = parse_expression(found.expression, {kBase});
        if (found.how == How::kAtExpression) value.push_back({.code = DW_OP_deref, .offset = found.expression.size()});
    }
    rule.computed.push_back({number, std::move(value)});
  }

  const CommonEntry& common_;
  uint64_t location_;
  const uint64_t address_;
  State state_;
  RegisterRules initial_;
  std::vector<State> remembered_;
};

}  // namespace

uint64_t take_signed_leb128(ByteCursor& in) {
  uint64_t value = 0;
  for (int shift = 0; shift < 70; shift += 7) {
    const auto byte = in.read<uint8_t>("number");
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return byte >= 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
  }
  in.fail("a number is too long");
}

uint64_t take_encoded_address(ByteCursor& in, uint8_t encoding) {
  const uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? in.place().offset : 0;
  // clang-format off
  switch (encoding & 0x6f) {
    case DW_EH_PE_sdata4: return base + take_extended<int32_t>(in);
    case DW_EH_PE_udata4: return base + take_extended<uint32_t>(in);
    case DW_EH_PE_sdata2: return base + take_extended<int16_t>(in);
    case DW_EH_PE_udata2: return base + take_extended<uint16_t>(in);
    case DW_EH_PE_absptr: case DW_EH_PE_udata8: case DW_EH_PE_sdata8: return base + take_extended<int64_t>(in);
    case DW_EH_PE_uleb128: return base + in.varint("address");
    case DW_EH_PE_sleb128: return base + take_signed_leb128(in);
    default: in.fail("an address has an unknown encoding");
  }
  // clang-format on
}

std::optional<FrameRule> run_frame_program(const CommonEntry& common, ByteCursor instructions, uint64_t start,
                                           uint64_t address, bool is_arm) {
  FrameProgram program(common, start, address);
  program.run(common.instructions);
  program.keep_as_initial();
  program.run(instructions);
  return is_arm ? program.rule(kArmProgramCounter + 1, kArmStackPointer)
                : program.rule(kX86ProgramCounter + 1, kX86StackPointer);
}

}  // namespace traceconv::symbols
