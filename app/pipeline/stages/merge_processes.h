#pragma once

#include <span>
#include <string_view>

#include "app/pipeline/merge_dotnet.h"
#include "app/pipeline/source.h"
#include "app/pipeline/stages/stage.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// The args that keep the number of a process or thread that had to be renumbered.
constexpr std::string_view kOriginalPid = "original_pid";
constexpr std::string_view kOriginalTid = "original_tid";

// Makes the processes of several inputs one set. On one machine, a pid is one process whichever input saw it. Between
// machines, pids, tids, CPUs and async keys that collide are moved apart.
class ProcessMerge final : public Filter {
 public:
  using Filter::Filter;

  WriterNeeds needs() const override { return kNeedsCatalog; }

  // Edits the catalog. Call it once all sources are read and have their offsets, before the first add().
  void plan(const Workspace& workspace, std::span<const Source> sources, bool same_machine);

 private:
  struct Place {
    TrackId track = TrackId::kNone;
    uint32_t machine = 0;
    uint32_t first_cpu = 0;
  };

  void filter(std::span<const Event> events, Chunk& out) override {
    for (const Event& event : events) pass(merged(event), event, out);
  }
  void flush(Chunk& /*out*/) override {
    if (dotnet_) dotnet_->finish();
  }
  Event merged(const Event& event);

  IdMap<TrackId, Place> places_;
  std::optional<DotnetMerge> dotnet_;  // Only if a process is in a trace of the runtime and in a native one.
};

}  // namespace traceconv
