// What stacks are made of: frames, in mappings, of modules.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "converter/ir/ids.h"

namespace traceconv {

enum class ModuleKind : uint8_t {
  kUser,          // An executable or a shared library.
  kKernel,        // Its mapping's addresses are the running kernel's.
  kKernelModule,  // Likewise.
  kVdso,
  kJit,    // Anonymous code of one process; perf-PID.map may name it.
  kOther,  // Nothing that a file on disk describes: a script, managed code, a guest.
};

struct Module {
  std::string path{};      // As recorded. May be empty, and need not be UTF-8.
  std::string build_id{};  // Raw bytes. May be empty.
  ModuleKind kind = ModuleKind::kOther;

  // From the ELF file, when the reader saw it: its executable segment, and .gnu_debuglink.
  uint64_t text_address = 0;
  uint64_t text_offset = 0;
  std::string debug_link{};
  std::string symbol_metadata{};  // For a file that is not ELF: NetTrace's JSON, by which PerfView finds its symbols.

  // Whether the symbolizer is to name the frames that have no symbol. The rest is what it goes by.
  bool look_up = false;
  int64_t pid = 0;                 // kJit.
  int64_t namespace_pid = 0;       // kJit; 0 if unknown.
  uint64_t inode = 0;              // kUser; 0 if unknown.
  uint64_t inode_generation = 0;   //
  std::string reference_symbol{};  // Kernel kinds: "_text", and its address while recording.
  uint64_t reference_address = 0;  //
  std::string kernel_build_id{};   // Kernel kinds and kVdso: the kernel that ran.
  std::string kernel_release{};    //
  std::string recording{};         // The path of the trace: side files may lie next to it.
};

// Equal mappings that frames use are one entry. Processes that load a file at different addresses may share the first
// one's mapping, and with it the frames.
struct Mapping {
  ModuleId module = ModuleId::kNone;
  uint64_t start = 0;  // Both are 0 when the source gives a module but no addresses.
  uint64_t end = 0;    // Exclusive.
  uint64_t file_offset = 0;
};

// One function at one place in the source.
struct Line {
  StringId function = StringId::kNone;     // Readable.
  StringId system_name = StringId::kNone;  // Mangled, if that differs.
  StringId file = StringId::kNone;
  uint32_t line = 0;  // From 1; 0 is unknown.
  uint32_t start_line = 0;
};

struct Symbol {
  std::span<const Line> lines;   // Innermost first: all but the last were inlined. Empty only for SymbolId::kNone.
  bool from_debug_info = false;  // We looked the inlined lines up; the source did not have them.

  // What a writer shows. Lines that we looked up appear only in the outputs that asked for them.
  std::span<const Line> shown(bool with_debug_info) const {
    return from_debug_info && !with_debug_info ? lines.last(1) : lines;
  }
};

struct Frame {
  uint64_t address = 0;                  // In `mapping`. 0 when the source has only names.
  MappingId mapping = MappingId::kNone;  // kNone when no mapping holds the address.
  uint32_t symbol_index : 31 = 0;
  uint32_t is_return : 1 = 0;  // The address follows a call, so the code of interest is the byte before.

  SymbolId symbol() const { return static_cast<SymbolId>(symbol_index); }
  uint64_t lookup_address() const { return address - is_return; }
};
static_assert(sizeof(Frame) == 16);

}  // namespace traceconv
