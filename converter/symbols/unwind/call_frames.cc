#include "converter/symbols/unwind/call_frames.h"

#include <dwarf.h>

#include <cstdlib>
#include <mutex>

#include "converter/base/errors.h"
#include "converter/base/spin_mutex.h"
#include "converter/symbols/elf/dwarf_file.h"
#include "converter/symbols/elf/elfutils_call.h"
#include "converter/symbols/unwind/frame_limits.h"

namespace traceconv::symbols {
namespace {

constexpr size_t kMaxExpressionSize = 64;

// An empty result fails when it is evaluated.
Expression copy_expression(const Dwarf_Op* operations, size_t count) {
  Expression expression;
  if (count > kMaxExpressionSize) return expression;
  for (const Dwarf_Op& op : std::span(operations, count))
    expression.push_back({op.atom, op.number, op.number2, op.offset});
  return expression;
}

void add_register_rule(Dwarf_Frame* frame, uint8_t number, FrameRule& rule) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, number, room.data(), &ops, &count) != 0) {
    rule.computed.push_back({number, {}});
  } else if (count == 0) {
    // libdw also calls registers undefined that the table never mentions, so only the return address is believed.
    if (ops != nullptr && number == rule.return_register) rule.outermost = true;
  } else if (ops[0].atom == DW_OP_call_frame_cfa && (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst))) {
    rule.saved.push_back({number, count == 1 ? 0 : ops[1].number});
  } else {
    const uint8_t last = ops[count - 1].atom;
    const bool is_register = count == 1 && last == DW_OP_regx;
    const bool is_frame_base = count == 2 && ops[0].atom == DW_OP_call_frame_cfa && last == DW_OP_stack_value;
    const uint8_t stack_pointer = rule.return_register == kX86ProgramCounter ? kX86StackPointer : kArmStackPointer;
    if ((is_register && ops[0].number == number) || (is_frame_base && number == stack_pointer)) return;
    Expression value = copy_expression(ops, count);
    if (!is_register && last != DW_OP_stack_value) value.push_back({.code = DW_OP_deref, .offset = UINT64_MAX - 1});
    rule.computed.push_back({number, std::move(value)});
  }
}

std::optional<FrameRule> reduce(Dwarf_Frame* frame, uint8_t register_count) {
  FrameRule rule;
  const int return_register = dwarf_frame_info(frame, nullptr, nullptr, &rule.signal);
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (return_register < 0 || return_register >= register_count) return std::nullopt;
  if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0 || count > kMaxExpressionSize) return std::nullopt;
  rule.return_register = static_cast<uint8_t>(return_register);
  if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < register_count) {
    rule.base_register = static_cast<uint8_t>(ops[0].number);
    rule.base_offset = ops[0].number2;
  } else {
    rule.base_expression = copy_expression(ops, count);
  }
  for (uint8_t number = 0; number < register_count; ++number) add_register_rule(frame, number, rule);
  return rule;
}

// Some linkers describe no PLT. A stub only jumps, so all is as the call left it.
std::optional<FrameRule> stub_rule(const ElfFile& binary, uint64_t address) {
  for (const char* name : {".plt", ".plt.sec", ".plt.got", ".iplt"}) {
    const Section* section = binary.section(name);
    if (section == nullptr || address - section->address >= section->size) continue;
    if (binary.machine == EM_AARCH64)
      return FrameRule{.base_register = kArmStackPointer, .return_register = kArmLinkRegister};
    return FrameRule{.base_register = kX86StackPointer,
                     .base_offset = 8,
                     .saved = {{kX86ProgramCounter, static_cast<uint64_t>(-8)}},
                     .return_register = kX86ProgramCounter};
  }
  return std::nullopt;
}

// arm64's return from a signal handler has no usable table, and is known by its code: mov x8, #139; svc #0.
// The interrupted registers lie in the kernel's rt_sigframe, after a siginfo, a ucontext's head and a fault address.
std::optional<FrameRule> arm64_signal_rule(const ElfFile& binary, uint64_t address) {
  constexpr uint64_t kSigreturn = 0xd4000001'd2801168;
  constexpr uint64_t kRegistersOffset = 128 + 176 + 8;
  const Segment* text = binary.text_segment();
  const uint64_t instruction = (address + 1) & ~uint64_t{3};  // Callers are looked up one byte early.
  if (text == nullptr || instruction - text->address >= text->file_size) return std::nullopt;
  const uint64_t offset = instruction - text->address + text->offset;
  std::array<char, 8> code{};
  if (offset < binary.file.size()) binary.file.read_at(offset, code.data(), code.size());
  if (load<uint64_t>(code.data()) != kSigreturn) return std::nullopt;
  FrameRule rule{.base_register = kArmStackPointer, .return_register = kArmProgramCounter, .signal = true};
  for (uint8_t number = 0; number <= kArmProgramCounter; ++number) {
    rule.saved.push_back({number, kRegistersOffset + uint64_t{number} * 8});
  }
  return rule;
}

}  // namespace

// One section of call frame information. Safe on any thread.
class FrameTable {
 public:
  enum class Kind : uint8_t { kEhFrame, kDebugFrame };

  FrameTable(SharedElf file, Kind kind) : file_(std::move(file)) {
    call_elfutils(file_->file, [&] {
      if (kind == Kind::kDebugFrame) {
        table_ = dwarf_getcfi(dwarf_.emplace(file_, DwarfFile::Use::kCallFrames).get());
        for (const char* name : {".debug_frame", ".zdebug_frame"})
          limit_frame_table(dwarf_getelf(dwarf_->get()), file_->section(name));
      } else {
        elf_ = file_->open_handle();
        limit_frame_table(elf_.get(), file_->section(".eh_frame"));
        own_table_.reset(dwarf_getcfi_elf(elf_.get()));
        table_ = own_table_.get();
      }
    });
  }

  std::optional<FrameRule> rule_at(uint64_t address) {
    const std::lock_guard lock(mutex_);
    std::optional<FrameRule> rule;
    call_elfutils(file_->file, [&] {
      Dwarf_Frame* frame = nullptr;
      if (table_ == nullptr || dwarf_cfi_addrframe(table_, address, &frame) != 0) return;
      const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owned(frame, std::free);
      rule = reduce(frame, (file_->machine == EM_AARCH64 ? kArmProgramCounter : kX86ProgramCounter) + 1);
    });
    return rule;
  }

  // libdw keeps each entry that it has parsed.
  size_t memory() const {
    const Section* section = file_->section(".eh_frame");
    return 2 * (dwarf_ ? dwarf_->memory() : section != nullptr ? section->size : 0);
  }

 private:
  SharedElf file_;
  std::optional<DwarfFile> dwarf_;
  ElfHandle elf_;
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> own_table_{nullptr, dwarf_cfi_end};
  Dwarf_CFI* table_ = nullptr;
  SpinMutex mutex_;
};

namespace {

// A damaged table has no rules.
std::shared_ptr<FrameTable> frame_table(Cache& cache, const SharedElf& file, FrameTable::Kind kind) {
  const std::string key = (kind == FrameTable::Kind::kEhFrame ? "eh_frame " : "debug_frame ") + file->identity;
  try {
    return cache.get<FrameTable>(key, [&] { return std::make_shared<FrameTable>(file, kind); });
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace

CallFrames::CallFrames(Finder& finder, const Module& module, SharedElf binary)
    : finder_(finder),
      module_(module),
      binary_(std::move(binary)),
      eh_frame_(frame_table(finder.cache(), binary_, FrameTable::Kind::kEhFrame)) {}

std::optional<FrameRule> CallFrames::rule_at(uint64_t link_address) {
  std::optional<FrameRule> rule;
  if (binary_->machine == EM_AARCH64) rule = arm64_signal_rule(*binary_, link_address);
  if (!rule && eh_frame_) rule = eh_frame_->rule_at(link_address);
  if (!rule) rule = debug_frame_rule(link_address);
  return rule ? rule : stub_rule(*binary_, link_address);
}

std::optional<FrameRule> CallFrames::debug_frame_rule(uint64_t link_address) {
  if (!debug_frame_) {
    const auto has_table = [](const SharedElf& file) {
      return file && (file->section(".debug_frame") != nullptr || file->section(".zdebug_frame") != nullptr);
    };
    const SharedElf file = has_table(binary_) ? binary_ : finder_.find_debug_file(module_, binary_);
    debug_frame_ = has_table(file) ? frame_table(finder_.cache(), file, FrameTable::Kind::kDebugFrame) : nullptr;
  }
  return *debug_frame_ ? (*debug_frame_)->rule_at(link_address) : std::nullopt;
}

}  // namespace traceconv::symbols
