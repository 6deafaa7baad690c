#pragma once

#include <span>
#include <vector>

#include "app/pipeline/source.h"
#include "converter/ir/thread_sample_records.h"

namespace traceconv {

// For a .NET process that is both in a trace of its runtime and in a native recording, such as perf's. The runtime's
// methods name the native frames. Its thread samples tell of the same time as the native ones, so they become records.
class DotnetMerge {
 public:
  // Edits the catalog. `joined` gives the process that stands for each.
  DotnetMerge(const Workspace& workspace, std::span<const Source> sources, const IdMap<ProcessId, ProcessId>& joined);

  bool empty() const { return !has_pairs_; }
  // Takes an event on its merged track. The event's data is then valid until the next call.
  void adapt(Event& event);
  void finish() { records_.finish(); }

 private:
  void name_frames(const IdMap<MappingId, const ManagedCode*>& code_in);
  void move_to_assemblies(Event& event);

  Workspace workspace_;
  MemoryCharge charge_;
  bool has_pairs_ = false;
  IdMap<ProcessId, uint8_t> is_sampled_twice_;
  ThreadSampleRecords records_;
  IdMap<FrameId, FrameId> in_assembly_;  // For the frames of JIT code.
  Buffer data_;
};

}  // namespace traceconv
