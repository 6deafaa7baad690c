// Names for the kernel and its modules. KASLR moves the kernel as a whole, so one reference symbol gives the shift
// between a table and the recording. Modules move separately: kallsyms fits them only if it is from the same boot.
#include <fmt/format.h>

#include <algorithm>

#include "converter/base/text/text.h"
#include "converter/symbols/elf/elf_symbols.h"
#include "converter/symbols/module_labels.h"
#include "converter/symbols/names/kallsyms.h"
#include "converter/symbols/names/naming.h"
#include "converter/symbols/this_machine.h"

namespace traceconv::symbols {
namespace {

constexpr const char* kRunningKallsyms = "/proc/kallsyms";

bool refuse(Naming& naming, std::string_view file, std::string_view cause) {
  if (!naming.refusal) naming.refusal = {Refusal::Kind::kMismatch, refusal_label(file, cause)};
  return false;
}

// "/lib/modules/.../snd-pcm.ko.xz" and "[snd_pcm]" give "snd_pcm".
std::string kernel_module_name(std::string_view path) {
  if (path.starts_with('[') && path.ends_with(']')) path = path.substr(1, path.size() - 2);
  path = base_name(path);
  std::string name(path.substr(0, path.find(".ko")));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

// What to add to a recorded address to get the table's. Nothing if they have no symbol in common.
std::optional<uint64_t> shift_to(const Kallsyms& table, const Module& module) {
  const auto reference = table.references.find(module.reference_symbol);
  if (module.reference_address == 0 || reference == table.references.end()) return std::nullopt;
  return reference->second - module.reference_address;
}

bool name_module_from_kallsyms(Naming& naming, const Kallsyms& kallsyms, const std::string& path) {
  const auto table = kallsyms.modules.find(kernel_module_name(naming.module.path));
  if (table == kallsyms.modules.end() || table->second.empty()) return false;
  const uint64_t first = table->second.entries().front().start;
  const bool in_place = std::all_of(naming.requests.begin(), naming.requests.end(), [&](const Request& request) {
    const Mapping& mapping = naming.mapping_of(request);
    return first >= mapping.start && first < mapping.end;
  });
  if (!in_place) return refuse(naming, path, "the module was at another address in the recording");
  name_from_table(naming, table->second);
  return true;
}

// How we know that a kallsyms file is of the recorded kernel.
enum class Evidence : uint8_t { kUser, kBuildId, kRelease };

bool name_from_kallsyms(Naming& naming, const std::string& path, Evidence evidence) {
  const std::optional<File> file = naming.finder.open_file(path);
  if (!file) return false;
  const bool is_module = naming.module.kind == ModuleKind::kKernelModule;
  const bool running = path == kRunningKallsyms;
  const KallsymsPart part = running && !is_module ? KallsymsPart::kKernelCode : KallsymsPart::kAll;
  const std::string key =
      fmt::format("kallsyms {} {}", static_cast<int>(part), running ? "" : naming.finder.identity_of(*file));
  const auto kallsyms = naming.finder.cache().get<Kallsyms>(key, [&] { return read_kallsyms(*file, part); });
  if (kallsyms->kernel.empty()) {
    return refuse(naming, path, "it shows no addresses; they may be hidden by kernel.kptr_restrict");
  }

  const std::optional<uint64_t> shift = shift_to(*kallsyms, naming.module);
  if (!shift && evidence != Evidence::kUser) return refuse(naming, path, "the recording lacks the kernel's address");
  if (shift.value_or(0) != 0 && (is_module || evidence == Evidence::kRelease)) {
    return refuse(naming, path, "it is from another boot than the recording");
  }
  if (is_module) return name_module_from_kallsyms(naming, *kallsyms, path);
  for (Request& request : naming.requests) request.address += shift.value_or(0);
  name_from_table(naming, kallsyms->kernel);
  return true;
}

bool name_from_vmlinux(Naming& naming, const SharedElf& vmlinux) {
  const Module& module = naming.module;
  const std::string& id = kernel_id_of(module);
  if (!id.empty() && !same_build_id(id, vmlinux->build_id)) {
    return refuse(naming, vmlinux->file.name(),
                  fmt::format("its build id is {}, but {} was recorded", to_hex(vmlinux->build_id), to_hex(id)));
  }
  const SharedElf debug_file = naming.finder.find_debug_file(module, vmlinux);
  if (!debug_file) return refuse(naming, vmlinux->file.name(), "it has no symbols");
  uint64_t shift = 0;
  if (module.reference_address != 0) {
    const std::optional<uint64_t> linked = address_of_symbol(*debug_file, module.reference_symbol);
    if (!linked) return refuse(naming, vmlinux->file.name(), "it has no symbol " + module.reference_symbol);
    shift = *linked - module.reference_address;
  }
  for (Request& request : naming.requests) request.address += shift;
  name_from_elf(naming, vmlinux, debug_file);
  return true;
}

bool name_from_module_file(Naming& naming, const SharedElf& file) {
  for (Request& request : naming.requests) request.address -= naming.mapping_of(request).start;
  name_from_elf(naming, file, naming.finder.find_debug_file(naming.module, file));
  return true;
}

bool name_from_found_file(Naming& naming) {
  const bool is_module = naming.module.kind == ModuleKind::kKernelModule;
  // A module's path holds only the kernel's release, which does not tell two builds apart.
  if (is_module && naming.module.build_id.empty() && naming.finder.options().symfs.empty()) return false;
  const Found found = naming.finder.find_binary(naming.module);
  if (found.file) return is_module ? name_from_module_file(naming, found.file) : name_from_vmlinux(naming, found.file);
  if (!naming.refusal && found.refusal.kind == Refusal::Kind::kMismatch) naming.refusal = found.refusal;
  return false;
}

}  // namespace

void name_kernel_code(Naming& naming) {
  const SymbolOptions& options = naming.finder.options();
  const bool is_kernel = naming.module.kind == ModuleKind::kKernel;
  if (is_kernel && !options.vmlinux.empty()) {
    const SharedElf vmlinux = naming.finder.open(options.vmlinux);
    if (vmlinux && name_from_vmlinux(naming, vmlinux)) return;
  }
  if (!options.kallsyms.empty() && name_from_kallsyms(naming, options.kallsyms, Evidence::kUser)) return;
  // What the user gave is not quietly replaced by something else.
  if (is_kernel && (!options.vmlinux.empty() || !options.kallsyms.empty())) return;
  if (name_from_found_file(naming)) return;
  if (const std::string& id = kernel_id_of(naming.module); !id.empty()) {
    for (const std::string& path : naming.finder.kallsyms_paths(id)) {
      if (name_from_kallsyms(naming, path, Evidence::kBuildId)) return;
    }
  }
  if (!is_running_kernel(naming.module)) return;
  name_from_kallsyms(naming, kRunningKallsyms,
                     kernel_id_of(naming.module).empty() ? Evidence::kRelease : Evidence::kBuildId);
}

}  // namespace traceconv::symbols
