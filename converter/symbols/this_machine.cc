#include "converter/symbols/this_machine.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

namespace traceconv::symbols {
namespace {

std::string running_build_id() {
  const std::optional<File> notes = File::open_regular("/sys/kernel/notes");
  return notes ? build_id_in_notes(notes->read_rest(size_t{1} << 16).value_or(""), ByteOrder::kLittle) : "";
}

}  // namespace

bool is_running_kernel(const Module& module) {
  static const std::string running = running_build_id();
  const bool own_id = module.kind == ModuleKind::kKernel && !module.build_id.empty();
  const std::string& recorded = own_id ? module.build_id : module.kernel_build_id;
  if (!recorded.empty()) return same_build_id(recorded, running);
  utsname system{};
  return uname(&system) == 0 && module.kernel_release == system.release;
}

std::shared_ptr<ElfFile> own_vdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
  const auto* image = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
  if (image == nullptr || image[EI_CLASS] != ELFCLASS64) return nullptr;
  const auto header = load<Elf64_Ehdr>(image);
  // The section headers come last.
  const size_t size = header.e_shoff + size_t{header.e_shnum} * header.e_shentsize;
  if (header.e_shoff == 0) return nullptr;
  return std::make_shared<ElfFile>(memory_file("[vdso]", {image, size}), "vdso");
}

}  // namespace traceconv::symbols
