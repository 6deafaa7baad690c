#include "converter/symbols/symbolizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "converter/symbols/module_labels.h"
#include "converter/symbols/names/naming.h"

namespace traceconv::symbols {
namespace {

constexpr LossKind kDownloadFailed{"symbols.download_failed", "could not download from a debuginfod server"};
constexpr LossKind kUnnamedSamples{"symbols.unnamed", "samples end in code without a name", Severity::kNote};
constexpr LossKind kStripped{"symbols.stripped", "found the file of a module, but it is stripped", Severity::kNote};
constexpr LossKind kUnnamedModule{"symbols.missing", "found no names for a module", Severity::kNote};

// Modules that get their names from the same files: the anonymous mappings of one process, or a single module.
struct ModuleGroup {
  const Module* module = nullptr;
  size_t wanted = 0;  // How many of its frames lack a name.
  std::vector<Request> requests;
  Refusal refusal;
  bool has_binary = false;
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

// Calls `visit` with the index of the group and the request, for each frame that lacks a name.
template <typename Visit>
void for_each_wanted(const Catalog& catalog, const std::vector<uint32_t>& group_of, const Visit& visit) {
  for (uint32_t id = 1, limit = catalog.frame_limit(); id < limit; ++id) {
    const Frame& frame = catalog[static_cast<FrameId>(id)];
    const uint32_t group = group_of[index_of(frame.mapping)];
    if (group != 0 && frame.symbol() == SymbolId::kNone)
      visit(group - 1, Request{frame.lookup_address(), static_cast<FrameId>(id)});
  }
}

// The groups that want names; the slowest first, so that the others fill the time.
std::vector<ModuleGroup*> in_order_of_work(std::vector<ModuleGroup>& groups) {
  std::vector<ModuleGroup*> order;
  for (ModuleGroup& group : groups) {
    if (group.wanted != 0) order.push_back(&group);
  }
  std::sort(order.begin(), order.end(), [](const ModuleGroup* a, const ModuleGroup* b) {
    return std::pair(is_kernel_code(*a->module), a->wanted) > std::pair(is_kernel_code(*b->module), b->wanted);
  });
  return order;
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
    group.has_binary = naming.has_binary;
  } catch (const InputError& error) {
    group.refusal = {Refusal::Kind::kDamaged, error.what()};
  }
}

// Stores the answers, and reports what is left.
void finish_group(const Workspace& workspace, const ModuleGroup& group, const FrameCounts& leaf_samples) {
  bool any_named = false;
  uint64_t unnamed_samples = 0;
  for (const Request& request : group.requests) {
    if (request.symbol != SymbolId::kNone) {
      workspace.catalog.name_frame(request.frame, request.symbol);
      any_named = true;
    } else {
      unnamed_samples += leaf_samples[request.frame];
    }
  }
  workspace.losses.add_named(kUnnamedSamples, label_of(*group.module), unnamed_samples);
  if (any_named) return;
  if (group.has_binary) workspace.losses.add_named(kStripped, label_of(*group.module));
  if (!group.refusal) {
    workspace.losses.add_named(kUnnamedModule, label_of(*group.module));
  } else {
    const bool damaged = group.refusal.kind == Refusal::Kind::kDamaged;
    workspace.losses.add_named(damaged ? kDamagedFile : kMismatchedFile, group.refusal.cause);
  }
}

}  // namespace

void symbolize(const Workspace& workspace, Binaries& binaries, bool debug_info, const FrameCounts& leaf_samples) {
  Finder& finder = binaries.finder();
  if (!finder.options().enabled) return;
  const Catalog& catalog = workspace.catalog;
  std::vector<ModuleGroup> groups;
  const std::vector<uint32_t> group_of = group_modules(catalog, groups);
  if (groups.empty()) return;
  for_each_wanted(catalog, group_of, [&](uint32_t group, const Request&) { ++groups[group].wanted; });

  // A request is as large as its frame, so a few groups have theirs at a time.
  const size_t wave_size = std::max<size_t>(256 << 10, catalog.frame_limit() / 16);
  const std::vector<ModuleGroup*> order = in_order_of_work(groups);
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    MemoryCharge charge(workspace.budget, "frames that want names");
    for (size_t size = 0; end < order.size() && size < wave_size; size += order[end++]->wanted) {
      charge.add(static_cast<int64_t>(order[end]->wanted * sizeof(Request)));
      order[end]->requests.reserve(order[end]->wanted);
    }
    for_each_wanted(catalog, group_of, [&](uint32_t group, const Request& request) {
      if (groups[group].requests.capacity() != 0) groups[group].requests.push_back(request);
    });
    workspace.pool.for_each(end - first, [&](size_t index) {
      ModuleGroup& group = *order[first + index];
      name_group(workspace, finder, debug_info, group);
      finish_group(workspace, group, leaf_samples);
      group.requests = std::vector<Request>();
    });
  }
  if (const std::string failure = finder.debuginfod().failure(); !failure.empty()) {
    workspace.losses.add_named(kDownloadFailed, failure);
  }
}

Task preload_kernel(const Workspace& workspace, Binaries& binaries, const Module& kernel) {
  Finder& finder = binaries.finder();
  if (!finder.options().enabled || !finder.options().debuginfod_urls.empty() || workspace.pool.threads() == 1)
    return {};
  const auto name_nothing = [workspace, &finder, &kernel] {
    Losses counted_later;
    ModuleGroup group{.module = &kernel};
    name_group({workspace.options, workspace.catalog, counted_later, workspace.pool, workspace.budget}, finder, false,
               group);
  };
  return workspace.pool.start(name_nothing, WorkerPool::Length::kLong);
}

}  // namespace traceconv::symbols
