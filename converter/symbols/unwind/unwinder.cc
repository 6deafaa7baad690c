#include "converter/symbols/unwind/unwinder.h"

#include <elf.h>

#include <map>
#include <unordered_set>

#include "converter/base/hash.h"
#include "converter/symbols/names/r2rmap.h"
#include "converter/symbols/unwind/call_frames.h"

namespace traceconv::symbols {
namespace {

constexpr size_t kMaxUnwoundFrames = 8192;  // perf copies under 64 KiB, and a frame takes at least 8 bytes.
constexpr size_t kCachedAddresses = 1 << 15;
constexpr size_t kMaxRules = 20000;
constexpr size_t kMaxOpenBinaries = 128;

struct Abi {
  uint16_t machine;
  uint8_t frame_pointer;
  uint8_t stack_pointer;
  uint8_t program_counter;
};
constexpr Abi kX86Abi{EM_X86_64, kX86FramePointer, kX86StackPointer, kX86ProgramCounter};
constexpr Abi kArmAbi{EM_AARCH64, kArmFramePointer, kArmStackPointer, kArmProgramCounter};

Registers dwarf_registers(const UserState& state) {
  // perf has AX BX CX DX SI DI BP SP IP, flags and six segments, then R8 to R15. On arm64 the numbers agree.
  constexpr std::array<uint8_t, 24> kFromX86{0,  3,  2,  1,  4, 5, 6,  7,  16, 99, 99, 99,
                                             99, 99, 99, 99, 8, 9, 10, 11, 12, 13, 14, 15};
  Registers registers;
  size_t index = 0;
  for (uint64_t mask = state.register_mask; mask != 0 && index < state.registers.size(); mask &= mask - 1, ++index) {
    auto number = static_cast<uint8_t>(std::countr_zero(mask));
    if (state.architecture == Architecture::kX86_64) number = number < kFromX86.size() ? kFromX86[number] : 99;
    if (number < Registers::kCount) registers.set(number, state.registers[index]);
  }
  return registers;
}

// One sample's way up its stack. Each step returns why it could not be taken, or nothing.
class Walk {
 public:
  using Outcome = std::optional<UnwindStop>;

  Walk(const Abi& abi, const UserState& state)
      : abi_(abi), registers_(dwarf_registers(state)), stack_{registers_[abi.stack_pointer].value_or(0), state.stack} {}

  std::optional<uint64_t> program_counter() const { return registers_[abi_.program_counter]; }
  void set_program_counter(uint64_t address) { registers_.set(abi_.program_counter, address); }
  bool has_stack_pointer() const { return registers_[abi_.stack_pointer].has_value(); }

  Outcome follow_rule(const FrameRule& rule, bool in_call) {
    if (rule.outermost) return UnwindStop::kComplete;
    const uint64_t stack_pointer = registers_[abi_.stack_pointer].value_or(0);
    const std::optional<uint64_t> base = frame_base(rule);
    if (!base) return why_unknown(rule.base_expression.empty());
    // Only a function that is not inside a call can do without a frame. A signal may switch stacks.
    if (!rule.signal && *base < stack_pointer + (in_call ? 1 : 0)) return UnwindStop::kBadFrame;

    if (!rule.computed.empty()) [[unlikely]] {
      const Registers before = registers_;
      registers_.set(abi_.stack_pointer, base);
      for (const auto& [number, value] : rule.computed) registers_.set(number, evaluate(value, before, stack_, *base));
    } else {
      registers_.set(abi_.stack_pointer, base);
    }
    for (const auto& [number, offset] : rule.saved) {
      // In an epilogue the table still names slots that were popped. Those registers have their values back.
      if (*base + offset < stack_.start && number != rule.return_register) continue;
      registers_.set(number, stack_.word_at(*base + offset));
      ran_off_copy_ = ran_off_copy_ || !registers_[number];
    }
    stack_pointer_is_guess_ = false;
    const std::optional<uint64_t> caller = registers_[rule.return_register];
    if (!caller) return why_unknown(rule.computed.empty());
    set_program_counter(*caller);
    return std::nullopt;
  }

  // The frame pointer points at the caller's frame pointer, and the return address follows.
  Outcome follow_frame_pointer() {
    const std::optional<uint64_t> record = registers_[abi_.frame_pointer];
    if (!record) return why_unknown(true);
    if (*record == 0) return UnwindStop::kComplete;
    constexpr uint64_t kLargestStack = uint64_t{8} << 20;
    if (*record % 8 != 0 || *record - registers_[abi_.stack_pointer].value_or(0) > kLargestStack) {
      return UnwindStop::kNoRule;
    }
    const std::optional<uint64_t> caller = stack_.word_at(*record + 8);
    if (!caller) return UnwindStop::kStackCopyEnded;
    registers_.set(abi_.frame_pointer, stack_.word_at(*record));
    registers_.set(abi_.stack_pointer, *record + 16);
    set_program_counter(*caller);
    stack_pointer_is_guess_ = abi_.machine == EM_AARCH64;
    return std::nullopt;
  }

 private:
  std::optional<uint64_t> frame_base(const FrameRule& rule) const {
    if (!rule.base_expression.empty()) return evaluate(rule.base_expression, registers_, stack_, 0);
    uint8_t number = rule.base_register;
    uint64_t offset = rule.base_offset;
    // On arm64 the two saved words may lie anywhere in a frame, so they do not tell where it ended. But the frame
    // pointer points at this function's own pair, and the rule says how far from the base that is.
    if (stack_pointer_is_guess_ && !rule.signal) [[unlikely]] {
      for (const FrameRule::Saved& saved : rule.saved) {
        if (saved.number == abi_.frame_pointer) {
          number = saved.number;
          offset = 0 - saved.offset;
        }
      }
    }
    const std::optional<uint64_t> value = registers_[number];
    return value ? std::optional(*value + offset) : std::nullopt;
  }

  UnwindStop why_unknown(bool needed_only_registers) const {
    return needed_only_registers && !ran_off_copy_ ? UnwindStop::kNoRegisters : UnwindStop::kStackCopyEnded;
  }

  const Abi& abi_;
  Registers registers_;
  StackCopy stack_;
  bool ran_off_copy_ = false;
  bool stack_pointer_is_guess_ = false;
};

// A return address on arm64 may be signed, in the bits that addresses leave free. Kernels differ in how many that is.
UnwoundFrame locate(uint64_t address, const Abi& abi, bool is_return, const Unwinder::FindMapping& find_mapping) {
  const uint64_t before = is_return ? 1 : 0;
  if (abi.machine != EM_AARCH64) return {address, find_mapping(address - before), is_return};
  const auto low_bits = [address](int count) { return address & ((uint64_t{1} << count) - 1); };
  for (const int bits : {48, 47, 42, 39, 52}) {
    const MappingId mapping = find_mapping(low_bits(bits) - before);
    if (mapping != MappingId::kNone) return {low_bits(bits), mapping, is_return};
  }
  return {low_bits(48), MappingId::kNone, is_return};
}

}  // namespace

// Rules by module and file offset, so that processes share them. Most addresses have one of a few hundred rules.
class Unwinder::Rules {
 public:
  struct Answer {
    const FrameRule* rule = nullptr;
    bool binary_missing = false;
  };

  Rules(Finder& finder, const Catalog& catalog) : finder_(finder), catalog_(catalog) {}

  // The answer lasts until the next call.
  Answer find(const UnwoundFrame& frame, const Abi& abi) {
    const Mapping& mapping = catalog_[frame.mapping];
    const ModuleKind kind = catalog_[mapping.module].kind;
    if (kind != ModuleKind::kUser && kind != ModuleKind::kVdso) return {};
    const uint64_t address = frame.address - (frame.is_return ? 1 : 0);
    const uint64_t offset = address - mapping.start + mapping.file_offset;
    Cached& cached = answers_[hash_pair(offset, index_of(mapping.module)) % kCachedAddresses];
    if (cached.offset != offset || cached.module != mapping.module || cached.machine != abi.machine) [[unlikely]] {
      const Answer answer = look_up(mapping, address, abi);
      cached = {offset, answer.rule, mapping.module, abi.machine, answer.binary_missing};
    }
    return {cached.rule, cached.binary_missing};
  }

 private:
  struct Cached {
    uint64_t offset = 0;
    const FrameRule* rule = nullptr;
    ModuleId module = ModuleId::kNone;
    uint16_t machine = 0;
    bool binary_missing = false;
  };
  struct RuleHash {
    size_t operator()(const FrameRule& rule) const {
      uint64_t hash = hash_pair(rule.base_offset, rule.base_register);
      for (const auto& [number, offset] : rule.saved) hash = hash_pair(hash, offset << 8 | number);
      for (const Operation& operation : rule.base_expression) hash = hash_pair(hash, operation.first);
      for (const FrameRule::Computed& computed : rule.computed) {
        for (const Operation& operation : computed.value) hash = hash_pair(hash, operation.first);
      }
      return hash;
    }
  };

  [[gnu::noinline]] Answer look_up(Mapping mapping, uint64_t address, const Abi& abi) {
    if (rules_.size() >= kMaxRules) {
      std::fill(answers_.begin(), answers_.end(), Cached());
      rules_.clear();
    }
    CallFrames* frames = frames_of(mapping.module);
    // .NET's precompiled code keeps frame pointers, as its JIT code does.
    if (frames == nullptr && is_assembly_path(catalog_[mapping.module].path)) return {};
    if (frames == nullptr || frames->binary().machine != abi.machine) return {.binary_missing = true};
    if (catalog_[mapping.module].kind == ModuleKind::kVdso) mapping.file_offset = 0;
    const std::optional<uint64_t> linked = frames->binary().link_address(mapping, address);
    std::optional<FrameRule> rule = linked ? frames->rule_at(*linked) : std::nullopt;
    if (!rule) return {.binary_missing = !frames->binary().has_code};
    return {.rule = &*rules_.insert(std::move(*rule)).first};
  }

  CallFrames* frames_of(ModuleId id) {
    if (const auto found = modules_.find(id); found != modules_.end()) return found->second.get();
    if (modules_.size() >= kMaxOpenBinaries || are_many_files_open()) modules_.clear();
    SharedElf binary = finder_.find_binary(catalog_[id]).file;
    return (modules_[id] = binary ? std::make_unique<CallFrames>(finder_, catalog_[id], std::move(binary)) : nullptr)
        .get();
  }

  Finder& finder_;
  const Catalog& catalog_;
  std::map<ModuleId, std::unique_ptr<CallFrames>> modules_;
  std::unordered_set<FrameRule, RuleHash> rules_;
  std::vector<Cached> answers_ = std::vector<Cached>(kCachedAddresses);
};

Unwinder::Unwinder(Binaries& binaries, const Catalog& catalog)
    : rules_(std::make_unique<Rules>(binaries.finder(), catalog)) {}

Unwinder::~Unwinder() = default;

UnwindStop Unwinder::unwind(const UserState& state, const FindMapping& find_mapping,
                            std::vector<UnwoundFrame>& frames) {
  const Abi& abi = state.architecture == Architecture::kArm64 ? kArmAbi : kX86Abi;
  Walk walk(abi, state);
  frames.clear();
  if (!walk.program_counter()) return UnwindStop::kNoRegisters;
  frames.push_back(locate(*walk.program_counter(), abi, false, find_mapping));
  if (!walk.has_stack_pointer()) return UnwindStop::kNoRegisters;

  while (frames.size() < kMaxUnwoundFrames) {
    UnwoundFrame& frame = frames.back();
    if (frame.mapping == MappingId::kNone) return UnwindStop::kNoMapping;
    const auto [rule, binary_missing] = rules_->find(frame, abi);
    // Guessing that such a file keeps frame pointers would skip callers without a sign.
    if (binary_missing) return UnwindStop::kNoBinary;
    const bool interrupted = rule != nullptr && rule->signal;
    if (interrupted) frame.is_return = false;  // The kernel made this address up; no call precedes it.
    const Walk::Outcome stop = rule != nullptr ? walk.follow_rule(*rule, frame.is_return) : walk.follow_frame_pointer();
    if (stop) return *stop;

    const uint64_t address = walk.program_counter().value_or(0);
    if (address == 0) return UnwindStop::kComplete;
    const UnwoundFrame caller = locate(address, abi, !interrupted, find_mapping);
    if (caller.mapping == MappingId::kNone && rule == nullptr) return UnwindStop::kNoRule;
    walk.set_program_counter(caller.address);
    frames.push_back(caller);
  }
  return UnwindStop::kTooDeep;
}

std::string_view describe(UnwindStop stop) {
  constexpr std::array<std::string_view, 8> kPhrases{
      "the stack is complete",
      "the stack copy ended",
      "a register was not recorded",
      "an address is in no mapping",
      "a binary is missing or does not match",
      "code has neither unwind information nor a frame pointer",
      "the unwind information does not fit the stack",
      "the stack is too deep",
  };
  return kPhrases[static_cast<size_t>(stop)];
}

}  // namespace traceconv::symbols
