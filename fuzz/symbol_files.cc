#include "fuzz/symbol_files.h"

#include <elf.h>

#include "app/testing/harness.h"
#include "converter/symbols/line_reader.h"
#include "converter/symbols/names/jitdump.h"
#include "converter/symbols/names/r2rmap.h"
#include "converter/symbols/symbolizer.h"
#include "converter/symbols/unwind/unwinder.h"
#include "fuzz/scratch_file.h"
#include "fuzz/targets.h"

namespace traceconv::fuzz {
namespace {

constexpr uint64_t kLoadAddress = 0x10000;
constexpr uint64_t kCodeSize = 0x100;

// One module, mapped at every address from `start` on.
class MappedModule {
 public:
  MappedModule(Module module, uint64_t start, SymbolOptions options = {}) : binaries_(std::move(options)) {
    module.look_up = true;
    binaries_.describe(module);
    mapping_ = trace_.catalog.intern(Mapping{trace_.catalog.intern(module), start, UINT64_MAX});
  }

  void add_frame(uint64_t address) { trace_.catalog.intern_frame(mapping_, address, false); }
  // For the text tables: a frame just inside the symbol of each line.
  void add_frames_for_lines(const std::string& path) {
    symbols::for_each_line(File::open_regular(path).value(), [this](std::string_view line, uint64_t) {
      add_frame(symbols::take_hex_field(line).value_or(0) + 1);
      return true;
    });
  }
  void name_frames() { symbols::symbolize(trace_.workspace, binaries_, true, {}); }

  // Every register but the program counter points into the stack.
  void unwind(symbols::Architecture architecture, uint64_t address, std::string_view stack) {
    const int program_counter = architecture == symbols::Architecture::kArm64 ? 32 : 8;
    test::Bytes registers;
    for (int i = 0; i <= 32; ++i) registers.u64(i == program_counter ? address : 0x100);
    const symbols::UserState state{architecture, UINT64_MAX, {registers.str(), ByteOrder::kLittle}, stack};
    std::vector<symbols::UnwoundFrame> frames;
    unwinder_.unwind(
        state, [this](uint64_t) { return mapping_; }, frames);
    require(!frames.empty(), "the leaf is missing");
  }

 private:
  test::Trace trace_;
  symbols::Binaries binaries_;
  symbols::Unwinder unwinder_{binaries_, trace_.catalog};
  MappingId mapping_;
};

// An .eh_frame section that applies `instructions` to the addresses below kCodeSize.
std::string frame_table(std::string_view instructions, uint8_t return_register, bool is_signal) {
  constexpr uint8_t kMinusEight = 0x78;
  constexpr uint8_t kAbsoluteU32 = 3;
  test::Bytes common;
  common.u32(0).u8(1).raw(is_signal ? "zRS" : "zR").u8(0).u8(1).u8(kMinusEight).u8(return_register);
  common.u8(1).u8(kAbsoluteU32);
  test::Bytes function;
  function.u32(common.str().size() + 8).u32(0).u32(kCodeSize).u8(0).raw(instructions);
  return test::Bytes()
      .u32(common.str().size())
      .raw(common.str())
      .u32(function.str().size())
      .raw(function.str())
      .u32(0)
      .str();
}

template <typename T>
std::string raw_struct(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

std::string elf_around(uint16_t machine, const char* section_name, const std::string& table) {
  const std::string names = std::string(1, '\0') + section_name + '\0';
  constexpr size_t kSectionsAt = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr);
  constexpr size_t kDataAt = kSectionsAt + 3 * sizeof(Elf64_Shdr);
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                          .e_type = ET_DYN,
                          .e_machine = machine,
                          .e_version = EV_CURRENT,
                          .e_phoff = sizeof(Elf64_Ehdr),
                          .e_shoff = kSectionsAt,
                          .e_ehsize = sizeof(Elf64_Ehdr),
                          .e_phentsize = sizeof(Elf64_Phdr),
                          .e_phnum = 1,
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = 3,
                          .e_shstrndx = 2};
  const Elf64_Phdr code{.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_filesz = kCodeSize, .p_memsz = kCodeSize};
  const Elf64_Shdr sections[] = {
      {},
      {.sh_name = 1,
       .sh_type = SHT_PROGBITS,
       .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
       .sh_offset = kDataAt,
       .sh_size = table.size()},
      {.sh_type = SHT_STRTAB, .sh_offset = kDataAt + table.size(), .sh_size = names.size()},
  };
  return raw_struct(header) + raw_struct(code) + raw_struct(sections) + table + names;
}

size_t count_precompiled_methods(std::string_view assembly_bytes, std::string_view map_bytes) {
  static const ScratchFile assembly("Shop.dll");
  static const ScratchFile map("Shop.ni.r2rmap");
  const test::Trace trace;
  symbols::Finder finder({.symfs = std::string(folder_of(assembly.fill(assembly_bytes)))});
  // A map is looked for beside the recording.
  return symbols::load_r2rmap(trace.workspace, finder, {.path = "/Shop.dll", .recording = map.fill(map_bytes)}).size();
}

struct SoundAssembly {
  SoundAssembly() { require(count_precompiled_methods(bytes, map) != 0, "the sound map is not read"); }

  static std::string read(const char* path) { return File::open_regular(path).value().read_rest(SIZE_MAX).value(); }
  std::string bytes = read(TRACECONV_TESTDATA "/dotnet/Shop.dll");
  std::string map = read(TRACECONV_TESTDATA "/dotnet/Shop.ni.r2rmap");
};

}  // namespace

void read_perf_map(std::string_view bytes, size_t /*variant*/) {
  static const ScratchFile map("perf-1.map");
  MappedModule jit({.kind = ModuleKind::kJit, .pid = 1, .recording = map.fill(bytes)}, 0);
  jit.add_frames_for_lines(map.path());
  jit.name_frames();
}

void read_jitdump(std::string_view bytes, size_t /*variant*/) {
  static const ScratchFile file("jit-1.dump");
  const test::Trace trace;
  symbols::Finder finder(SymbolOptions{});
  const symbols::JitDump dump = symbols::load_jitdump(trace.workspace, finder, file.fill(bytes), "").value();
  for (const symbols::JitLoad& load : dump.loads) require(load.start < load.end, "a function has no addresses");
}

void read_kallsyms(std::string_view bytes, size_t variant) {
  static const ScratchFile table("kallsyms");
  const Module kernel{
      .kind = ModuleKind::kKernel, .reference_symbol = "_text", .reference_address = 0xffffffff81000000};
  const Module driver{.path = "[driver]", .kind = ModuleKind::kKernelModule};
  MappedModule code(variant == 0 ? kernel : driver, 0, {.kallsyms = table.fill(bytes)});
  code.add_frames_for_lines(table.path());
  code.name_frames();
}

void read_elf(std::string_view bytes, size_t variant) {
  static const ScratchFile file("program");
  const ModuleKind kind = variant == 0 ? ModuleKind::kKernelModule : ModuleKind::kUser;
  const std::string& path = file.fill(bytes);
  MappedModule program({.path = "/program", .kind = kind}, kLoadAddress, {.symfs = std::string(folder_of(path))});
  for (uint64_t offset = 0; offset < std::min<size_t>(bytes.size(), 0x2000); offset += 24) {
    program.add_frame(kLoadAddress + offset);
    if (offset % 96 == 0)
      program.unwind(symbols::Architecture::kX86_64, kLoadAddress + offset, bytes.substr(offset, 32));
  }
  program.name_frames();
}

void read_go_functions(std::string_view bytes, size_t /*variant*/) {
  static const ScratchFile file("go");
  const std::string& path = file.fill(elf_around(EM_X86_64, ".gopclntab", std::string(bytes)));
  MappedModule program({.path = "/go", .kind = ModuleKind::kUser}, 0, {.symfs = std::string(folder_of(path))});
  for (uint64_t address = 0; address < kCodeSize; address += 16) program.add_frame(address);
  program.name_frames();
}

void read_assembly(std::string_view bytes, size_t /*variant*/) {
  static const SoundAssembly sound;
  count_precompiled_methods(bytes, sound.map);
}

void read_r2rmap(std::string_view bytes, size_t /*variant*/) {
  static const SoundAssembly sound;
  count_precompiled_methods(sound.bytes, bytes);
}

void follow_unwind_rules(std::string_view bytes, size_t /*variant*/) {
  if (bytes.size() < 2) return;
  static const ScratchFile file("rules");
  const bool is_arm = (bytes[0] & 1) != 0;
  const std::string_view instructions = bytes.substr(2, static_cast<uint8_t>(bytes[1]));
  const std::string table = frame_table(instructions, is_arm ? 30 : 16, (bytes[0] & 2) != 0);
  const std::string& path = file.fill(elf_around(is_arm ? EM_AARCH64 : EM_X86_64, ".eh_frame", table));
  MappedModule program({.path = "/rules", .kind = ModuleKind::kUser}, 0, {.symfs = std::string(folder_of(path))});
  program.unwind(is_arm ? symbols::Architecture::kArm64 : symbols::Architecture::kX86_64, 0x10,
                 bytes.substr(2 + instructions.size()));
}

}  // namespace traceconv::fuzz
