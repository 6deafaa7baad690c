#pragma once

#include <span>
#include <string_view>

#include "app/pipeline/merge_dotnet.h"
#include "app/pipeline/source.h"
#include "app/pipeline/stages/merge_keys.h"
#include "app/pipeline/stages/merge_seams.h"
#include "app/pipeline/stages/stage.h"
#include "converter/ir/machine_numbers.h"
#include "converter/ir/workspace.h"

namespace traceconv {

int64_t recorded_pid(const Process& process);

// Makes the processes of several inputs one set. On one machine, a pid is one process whichever input saw it. Between
// machines, pids, tids and CPUs that collide are moved apart.
class ProcessMerge final : public Filter {
 public:
  ProcessMerge(bool may_join_parts, Stage& next) : Filter(next), may_join_parts_(may_join_parts) {}

  // The pieces of a slice are known by their args.
  WriterNeeds needs() const override { return {.first = WriterNeeds::First::kWholeCatalog, .args = may_join_parts_}; }

  // Edits the catalog, and gives each source its machine. Call it once all sources are read and have their offsets,
  // before the first add(). They must stay.
  void plan(const Workspace& workspace, std::span<Source> sources, bool same_machine);

 private:
  void filter(std::span<const Event> events, Chunk& out) override;
  void flush(Chunk& out) override;
  void add_merged(std::span<const Event> events, Chunk& out);

  bool may_join_parts_;
  IdMap<TrackId, MergedPlace> places_;
  std::optional<KeyMerge> keys_;
  std::optional<SeamJoin> seams_;      // Only if there are parts that meet.
  std::optional<DotnetMerge> dotnet_;  // Only if a process is in a trace of the runtime and in a native one.
};

}  // namespace traceconv
