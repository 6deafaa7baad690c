#include "converter/symbols/symbolizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "converter/base/text.h"
#include "converter/symbols/naming.h"

namespace traceconv::symbols {
namespace {

constexpr LossKind kMismatchedFile{"symbols.mismatch", "refused names from a file that does not match the recording"};
constexpr LossKind kDownloadFailed{"symbols.download_failed", "could not download from a debuginfod server"};
constexpr LossKind kUnnamedSamples{"symbols.unnamed", "samples end in code without a name", Severity::kNote};
constexpr LossKind kUnnamedModule{"symbols.missing", "found no names for a module (see --symfs and --symbol-dir)",
                                  Severity::kNote};

// Modules that get their names from the same files: the anonymous mappings of one process, or a single module.
struct ModuleGroup {
  const Module* module = nullptr;
  std::vector<Request> requests;
  Refusal refusal;
};

bool is_kernel_code(const Module& module) {
  return module.kind == ModuleKind::kKernel || module.kind == ModuleKind::kKernelModule;
}

// For each mapping, its group's index plus one, or 0.
std::vector<uint32_t> group_modules(const Catalog& catalog, std::vector<ModuleGroup>& groups) {
  std::vector<uint32_t> group_of(catalog.module_limit());
  std::map<std::string, uint32_t> jit_groups;
  for (uint32_t id = 1; id < group_of.size(); ++id) {
    const Module& module = catalog[static_cast<ModuleId>(id)];
    if (!module.look_up || module.kind == ModuleKind::kOther) continue;
    group_of[id] = static_cast<uint32_t>(groups.size() + 1);
    if (module.kind == ModuleKind::kJit) {
      const std::string key = fmt::format("{} {} {}", module.pid, module.namespace_pid, module.recording);
      group_of[id] = jit_groups.emplace(key, group_of[id]).first->second;
    }
    if (group_of[id] > groups.size()) groups.push_back({.module = &module});
  }
  std::vector<uint32_t> by_mapping(catalog.mapping_limit());
  for (uint32_t id = 1; id < by_mapping.size(); ++id) {
    by_mapping[id] = group_of[index_of(catalog[static_cast<MappingId>(id)].module)];
  }
  return by_mapping;
}

std::vector<ModuleGroup> collect_requests(const Catalog& catalog, MemoryCharge& charge) {
  std::vector<ModuleGroup> groups;
  const std::vector<uint32_t> group_of = group_modules(catalog, groups);
  if (groups.empty()) return groups;
  const auto for_each_wanted = [&](const auto& visit) {
    for (uint32_t id = 1, limit = catalog.frame_limit(); id < limit; ++id) {
      const Frame& frame = catalog[static_cast<FrameId>(id)];
      const uint32_t group = group_of[index_of(frame.mapping)];
      if (group != 0 && frame.symbol() == SymbolId::kNone) {
        visit(group - 1, Request{frame.lookup_address(), static_cast<FrameId>(id)});
      }
    }
  };
  std::vector<uint32_t> counts(groups.size());
  for_each_wanted([&](uint32_t group, const Request&) { ++counts[group]; });
  for (size_t group = 0; group < groups.size(); ++group) {
    charge.add(static_cast<int64_t>(counts[group] * sizeof(Request)));
    groups[group].requests.reserve(counts[group]);
  }
  for_each_wanted([&](uint32_t group, const Request& request) { groups[group].requests.push_back(request); });

  std::erase_if(groups, [](const ModuleGroup& group) { return group.requests.empty(); });
  // The slowest first, so that the others fill the time.
  std::sort(groups.begin(), groups.end(), [](const ModuleGroup& a, const ModuleGroup& b) {
    return std::pair(is_kernel_code(*a.module), a.requests.size()) >
           std::pair(is_kernel_code(*b.module), b.requests.size());
  });
  return groups;
}

void name_group(const Workspace& workspace, Finder& finder, bool debug_info, ModuleGroup& group) {
  Naming naming{workspace, finder, *group.module, group.requests, debug_info};
  try {
    if (is_kernel_code(naming.module)) {
      name_kernel_code(naming);
    } else if (naming.module.kind == ModuleKind::kJit) {
      name_jit_code(naming);
    } else {
      name_user_code(naming);
    }
    group.refusal = naming.refusal;
  } catch (const InputError& error) {
    group.refusal = {Refusal::Kind::kDamaged, error.what()};
  }
}

std::string label_of(const Module& module) {
  if (module.kind == ModuleKind::kJit) return fmt::format("JIT code of process {}", module.pid);
  if (module.build_id.empty()) return module.path;
  return fmt::format("{} (build id {})", module.path, to_hex(module.build_id));
}

// Stores the answers, and reports what is left.
void finish_group(const Workspace& workspace, const ModuleGroup& group, const IdMap<FrameId, uint64_t>& leaf_samples) {
  bool any_named = false;
  uint64_t unnamed_samples = 0;
  for (const Request& request : group.requests) {
    if (request.symbol != SymbolId::kNone) {
      workspace.catalog.name_frame(request.frame, request.symbol);
      any_named = true;
    } else if (const uint64_t* samples = leaf_samples.find(request.frame)) {
      unnamed_samples += *samples;
    }
  }
  workspace.losses.add_named(kUnnamedSamples, label_of(*group.module), unnamed_samples);
  if (any_named) return;
  if (!group.refusal) {
    workspace.losses.add_named(kUnnamedModule, label_of(*group.module));
  } else {
    const bool damaged = group.refusal.kind == Refusal::Kind::kDamaged;
    workspace.losses.add_named(damaged ? kDamagedFile : kMismatchedFile, group.refusal.cause);
  }
}

}  // namespace

void symbolize(const Workspace& workspace, Binaries& binaries, bool debug_info,
               const IdMap<FrameId, uint64_t>& leaf_samples) {
  Finder& finder = binaries.finder();
  if (!finder.options().enabled) return;
  MemoryCharge charge(workspace.budget, "frames that want names");
  std::vector<ModuleGroup> groups = collect_requests(workspace.catalog, charge);
  workspace.pool.for_each(groups.size(), [&](size_t index) {
    name_group(workspace, finder, debug_info, groups[index]);
    finish_group(workspace, groups[index], leaf_samples);
  });
  if (const std::string failure = finder.debuginfod().failure(); !failure.empty()) {
    workspace.losses.add_named(kDownloadFailed, failure);
  }
}

}  // namespace traceconv::symbols
