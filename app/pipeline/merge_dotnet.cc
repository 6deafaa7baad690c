#include "app/pipeline/merge_dotnet.h"

#include <algorithm>

#include "app/pipeline/stages/merge_processes.h"
#include "converter/base/os/file.h"
#include "converter/ir/attributes.h"
#include "converter/ir/dotnet_events.h"

namespace traceconv {
namespace {

// A process, and the input that has it.
struct Sighting {
  ProcessId id;
  const Source* source;
};

bool lists_thread_samples(const Catalog& catalog, const Source& source) {
  const std::vector<TypeId>& types = source.info.sample_types;
  return std::any_of(types.begin(), types.end(), [&](TypeId type) { return is_thread_sample(catalog[type]); });
}

bool lists_native_samples(const Catalog& catalog, const Source& source) {
  const std::vector<TypeId>& types = source.info.sample_types;
  return std::any_of(types.begin(), types.end(),
                     [&](TypeId type) { return catalog[type].is_main && !is_thread_sample(catalog[type]); });
}

ModuleId assembly_of(const ManagedCode& code, const ManagedCode::Method& method) {
  const auto found = code.modules.find(method.module_id);
  return found != code.modules.end() ? found->second : ModuleId::kNone;
}

// Whether a precompiled method lies where the process has mapped its assembly. Those addresses differ in every run.
bool maps_code_of(const Catalog& catalog, const Process& process, const ManagedCode& code) {
  return std::any_of(process.mappings.begin(), process.mappings.end(), [&](const MappingChange& change) {
    const Mapping& mapping = catalog[change.mapping];
    const auto first = std::partition_point(code.methods.begin(), code.methods.end(),
                                            [&](const ManagedCode::Method& m) { return m.start < mapping.start; });
    if (first == code.methods.end() || first->end > mapping.end) return false;
    const std::string_view file = base_name(catalog[mapping.module].path);
    return !file.empty() && file == base_name(catalog[assembly_of(code, *first)].path);
  });
}

// The pid alone fails in a container, which has pids of its own, and the time alone if the clocks are not related.
bool is_same_run(const Catalog& catalog, const Sighting& native, const Sighting& managed, const ManagedCode& code) {
  const TimeSpan a = native.source->span.shifted(native.source->offset_ns);
  const TimeSpan b = managed.source->span.shifted(managed.source->offset_ns);
  const Process& process = catalog[native.id];
  const bool may_be = a.overlaps(b) || recorded_pid(process) == recorded_pid(catalog[managed.id]);
  return may_be && maps_code_of(catalog, process, code);
}

// A library may have had the addresses before it was unloaded. A program that is a single file holds its assemblies.
bool may_hold_methods(const Module& module) {
  const std::string_view file = base_name(module.path);
  const bool is_library = file.ends_with(".so") || file.find(".so.") != std::string_view::npos;
  return module.kind == ModuleKind::kJit || (module.kind != ModuleKind::kVdso && !is_library);
}

}  // namespace

DotnetMerge::DotnetMerge(const Workspace& workspace, std::span<const Source> sources,
                         const IdMap<ProcessId, ProcessId>& joined)
    : workspace_(workspace), charge_(workspace.budget, "frames of .NET methods"), records_(workspace) {
  const Catalog& catalog = workspace.catalog;
  std::vector<Sighting> all;
  std::vector<Sighting> of_runtime;
  for (const Source& source : sources) {
    const bool has_thread_samples = lists_thread_samples(catalog, source);
    while (all.size() + 1 < source.process_limit) {
      all.push_back({ProcessId{static_cast<uint32_t>(all.size() + 1)}, &source});
      if (has_thread_samples || source.rundown.contains(all.back().id)) of_runtime.push_back(all.back());
    }
  }

  IdMap<MappingId, const ManagedCode*> code_in;
  for (const Sighting& managed : of_runtime) {
    const auto listed = managed.source->rundown.find(managed.id);
    const ManagedCode* code = listed != managed.source->rundown.end() ? &listed->second : nullptr;
    const ProcessId process = *joined.find(managed.id);
    for (const Sighting& native : all) {
      if (native.source == managed.source) continue;
      if (*joined.find(native.id) != process && (code == nullptr || !is_same_run(catalog, native, managed, *code)))
        continue;
      has_pairs_ = true;
      if (lists_native_samples(catalog, *native.source)) is_sampled_twice_[process] = 1;
      for (const MappingChange& change : catalog[native.id].mappings) {
        if (code != nullptr && may_hold_methods(catalog[catalog[change.mapping].module]))
          code_in[change.mapping] = code;
      }
    }
  }
  if (!has_pairs_) return;
  name_frames(code_in);

  // A profile is to have no empty columns for samples that have all become records.
  const bool all_become_records = std::all_of(of_runtime.begin(), of_runtime.end(), [&](const Sighting& managed) {
    return is_sampled_twice_[*joined.find(managed.id)] != 0;
  });
  std::erase_if(workspace.catalog.info.sample_types,
                [&](TypeId type) { return all_become_records && records_.record_type_for(type) != TypeId::kNone; });
}

void DotnetMerge::name_frames(const IdMap<MappingId, const ManagedCode*>& code_in) {
  Catalog& catalog = workspace_.catalog;
  for (uint32_t i = 1, limit = catalog.frame_limit(); i < limit; ++i) {
    const Frame& frame = catalog[FrameId{i}];
    const ManagedCode* const* code = code_in.find(frame.mapping);
    if (code == nullptr || *code == nullptr || frame.symbol() != SymbolId::kNone) continue;
    const ManagedCode::Method* method = (*code)->find(frame.lookup_address());
    if (method == nullptr) continue;
    const Line line{method->name};
    const SymbolId symbol = catalog.intern_symbol({&line, 1});
    catalog.name_frame(FrameId{i}, symbol);
    const ModuleId assembly = assembly_of(**code, *method);
    if (assembly == ModuleId::kNone || catalog[catalog[frame.mapping].module].kind != ModuleKind::kJit) continue;
    in_assembly_[FrameId{i}] =
        catalog.add_frame({frame.address, catalog.intern(Mapping{assembly}), index_of(symbol), frame.is_return});
  }
  charge_.set(in_assembly_.memory());
}

void DotnetMerge::adapt(Event& event) {
  if (event.kind == Kind::kSample && is_sampled_twice_[workspace_.catalog[event.track].process] != 0)
    records_.adapt(event);
  if (event.depth != 0 && in_assembly_.size() != 0) move_to_assemblies(event);
}

void DotnetMerge::move_to_assemblies(Event& event) {
  data_.clear();
  for (const FrameId frame : event.stack()) {
    const FrameId* moved = in_assembly_.find(frame);
    data_.put(moved != nullptr && *moved != FrameId::kNone ? *moved : frame);
  }
  data_.append(std::string_view(event.data, event.data_size).substr(event.stack_bytes()));
  event.data = data_.data();
}

}  // namespace traceconv
