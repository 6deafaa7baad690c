#pragma once

#include <optional>

#include "converter/ir/dotnet_events.h"
#include "converter/ir/event.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// Where a native profiler has sampled a .NET process too, the runtime's thread samples tell of the same time again.
// As records they keep their stacks and weights, and no viewer adds them to the CPU profile.
class ThreadSampleRecords {
 public:
  explicit ThreadSampleRecords(const Workspace& workspace) : workspace_(workspace) {}

  // kNone for samples that stay samples. Whoever chooses events, or asks for the time spent waiting, gets those.
  TypeId record_type_for(TypeId type) {
    std::optional<TypeId>& known = record_types_[type];
    if (known) return *known;
    const FormatOptions& options = workspace_.options;
    RecordType record = workspace_.catalog[type];
    if (!is_thread_sample(record) || !options.events.empty() || (record.is_off_cpu && options.weight == "off-cpu"))
      return *(known = TypeId::kNone);
    if (record.is_main) record.metric.name = kManagedSamples;
    record.is_main = false;
    return *(known = workspace_.catalog.intern(record));
  }

  // Takes any sample of such a process.
  void adapt(Event& sample) {
    const TypeId record = record_type_for(sample.type);
    if (record == TypeId::kNone) return;
    sample.kind = Kind::kInstant;
    sample.type = record;
    ++records_;
  }

  void finish() {
    constexpr LossKind kSampledTwice{"merge.sampled_twice",
                                     "kept .NET's thread samples as records, as another profiler sampled the same "
                                     "process; --event Thread/Sample shows them instead",
                                     Severity::kNote};
    workspace_.losses.add(kSampledTwice, records_);
  }

 private:
  Workspace workspace_;
  IdMap<TypeId, std::optional<TypeId>> record_types_;
  uint64_t records_ = 0;
};

}  // namespace traceconv
