#include "readers/perf/modules.h"

#include "converter/symbols/binaries.h"
#include "converter/symbols/finder.h"

namespace traceconv::perf {
namespace {

ModuleKind user_kind_of(std::string_view path) {
  if (is_jit_memory(path)) return ModuleKind::kJit;
  if (path == "[vdso]") return ModuleKind::kVdso;
  return path.starts_with('/') ? ModuleKind::kUser : ModuleKind::kOther;
}

bool is_kernel_module(std::string_view path) { return path.starts_with('/') || path.starts_with('['); }

// Some recorders let the kernel's mapping start at 0, over all of user space.
uint64_t start_of_kernel(Interval recorded, uint64_t reference_address, std::string_view architecture) {
  constexpr uint64_t kBeforeReference = (1 << 20) - 1;
  constexpr uint64_t kUpperHalf = uint64_t{1} << 63;
  const bool is_in_upper_half = architecture == "x86_64" || architecture == "aarch64";
  const uint64_t start =
      reference_address == 0 && is_in_upper_half ? kUpperHalf : reference_address & ~kBeforeReference;
  return recorded.holds(start) ? start : recorded.from;
}

}  // namespace

bool is_anonymous(std::string_view path) {
  return path == "//anon" || path == "[heap]" || path.starts_with("[stack") || path.starts_with("[anon:") ||
         path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage") || path.starts_with("/SYSV");
}

Module Modules::start_module(std::string_view path, const TaskRecord& record) const {
  Module module{.path = std::string(path), .build_id = std::string(log_.texts[record.build_id])};
  if (module.build_id.empty()) {
    const auto found = recording_.build_ids.find(path);
    if (found != recording_.build_ids.end()) module.build_id = found->second;
  }
  module.recording = recording_.input.name();
  return module;
}

ModuleId Modules::intern(const Module& module) {
  const ModuleId id = trace_.catalog.intern(module);
  if (trace_.options.symbols.enabled) embedded_[id] = recording_.embedded.find(module.path);
  return id;
}

ModuleId Modules::of_user_map(const TaskRecord& map, int64_t namespace_pid) {
  const std::string_view path = log_.texts[map.text];
  const ModuleKind kind = user_kind_of(path);
  const bool is_jit = kind == ModuleKind::kJit;
  ModuleId& id = user_modules_[{map.text, map.build_id, map.inode, map.inode_generation, is_jit ? map.pid : 0}];
  if (id != ModuleId::kNone) return id;

  Module module = start_module(path, map);
  module.kind = kind;
  module.look_up = kind != ModuleKind::kOther;
  if (is_jit) {
    module.pid = map.pid;
    module.namespace_pid = namespace_pid;
  } else if (kind == ModuleKind::kVdso) {
    module.kernel_build_id = kernel_build_id_;
    module.kernel_release = recording_.kernel_release;
  } else if (kind == ModuleKind::kUser) {
    module.inode = map.inode;
    // `perf inject --jit` makes the generation up.
    module.inode_generation = symbols::is_injected_path(path) ? 0 : map.inode_generation;
    trace_.binaries.describe(module);
  }
  return id = intern(module);
}

// A runtime may list the methods in its files by address, but not those in a native library.
MappingId Modules::shared_mapping(const Mapping& mapping, bool has_jit) {
  const Module& module = trace_.catalog[mapping.module];
  const bool is_vdso = module.kind == ModuleKind::kVdso;
  if ((module.kind != ModuleKind::kUser && !is_vdso) || embedded(mapping.module) != nullptr) return MappingId::kNone;
  const bool is_library = module.path.ends_with(".so") || base_name(module.path).find(".so.") != std::string_view::npos;
  if (has_jit && !is_library && !is_vdso) return MappingId::kNone;
  MappingId& first =
      shared_mappings_[{mapping.module, mapping.file_offset, mapping.end - mapping.start, mapping.end <= UINT32_MAX}];
  if (first == MappingId::kNone) first = trace_.catalog.intern(mapping);
  return first;
}

Region Modules::of_kernel_record(const TaskRecord& record, Interval& addresses) {
  Catalog& catalog = trace_.catalog;
  const std::string_view text = log_.texts[record.text];
  addresses = {record.start, record.end};
  if (record.action == TaskRecord::Action::kKernelSymbol) {
    const ModuleId module = catalog.intern(Module{.path = text.starts_with("bpf_") ? "[bpf]" : "[kernel.generated]"});
    const SymbolId symbol = trace_.options.symbols.enabled ? catalog.intern_symbol(text) : SymbolId::kNone;
    return {catalog.intern(Mapping{module, record.start, record.end}), symbol};
  }

  const bool is_image = is_kernel_image(text);
  Module module = start_module(is_image ? kKernelPath : text, record);
  if (is_image) {
    if (module.build_id.empty()) module.build_id = kernel_build_id_;
    kernel_build_id_ = module.build_id;
    reference_symbol_ = text.substr(kKernelPath.size());
    reference_address_ = record.file_offset;
    addresses.from = start_of_kernel(addresses, reference_address_, recording_.architecture);
  }
  module.kind = is_image                 ? ModuleKind::kKernel
                : is_kernel_module(text) ? ModuleKind::kKernelModule
                                         : ModuleKind::kOther;
  module.look_up = module.kind != ModuleKind::kOther;
  module.reference_symbol = reference_symbol_;
  module.reference_address = reference_address_;
  module.kernel_build_id = kernel_build_id_;
  module.kernel_release = recording_.kernel_release;
  return {catalog.intern(Mapping{intern(module), addresses.from, addresses.to, is_image ? 0 : record.file_offset})};
}

}  // namespace traceconv::perf
