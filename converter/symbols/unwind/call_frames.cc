#include "converter/symbols/unwind/call_frames.h"

#include <elf.h>

#include "converter/base/errors.h"
#include "converter/symbols/unwind/frame_table.h"

namespace traceconv::symbols {
namespace {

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

// A damaged table has no rules.
std::shared_ptr<FrameTable> frame_table(Cache& cache, const SharedElf& file, FrameTable::Kind kind) {
  const std::string key = (kind == FrameTable::Kind::kEhFrame ? "eh_frame " : "debug_frame ") + file->identity;
  try {
    return cache.get<FrameTable>(key, [&] { return std::make_shared<FrameTable>(*file, kind); });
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
