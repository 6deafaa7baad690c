// Payloads with stacks: perf samples, Chrome's streaming profiles and heap profiles.
#pragma once

#include <array>

#include "converter/base/string_index.h"
#include "readers/perfetto/stacks.h"
#include "readers/perfetto/tracks.h"

namespace traceconv::perfetto {

class Profiles {
 public:
  Profiles(Context& context, Tracks& tracks, Stacks& stacks)
      : context_(context),
        trace_(context.trace),
        tracks_(tracks),
        stacks_(stacks),
        charge_(context.trace.budget, "heap stacks") {}

  void read_perf_sample(std::string_view bytes, int64_t time_ns, Sequence& sequence);
  void read_streaming_profile(std::string_view bytes, int64_t packet_time_ns, Sequence& sequence);
  void read_heap_profile(std::string_view bytes, Sequence& sequence);
  // Reads the dumps that were waiting for the rest of their profile. Call it before the sequence's state goes.
  void finish_heap_profile(Sequence& sequence);

 private:
  // A value for each of alloc_objects, alloc_space, inuse_objects and inuse_space.
  using HeapValues = std::array<int64_t, 4>;

  TypeId add_type(RecordType type);
  void set_sample_type(IncrementalState& state);
  void read_heap_dump(const Message& dump, Sequence& sequence);
  std::array<TypeId, 4> heap_types(std::string_view heap);

  Context& context_;
  TraceBuilder& trace_;
  Tracks& tracks_;
  Stacks& stacks_;
  std::string main_type_;  // Its source name.
  TypeId streaming_type_ = TypeId::kNone;

  NumberMap<HeapValues> heap_totals_;  // By a hash of sequence, process, heap, callstack iid and stack.
  MemoryCharge charge_;
};

}  // namespace traceconv::perfetto
