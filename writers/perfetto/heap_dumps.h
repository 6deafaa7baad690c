// Writes the samples of heap profiles as heap dumps, whose flame graphs go by bytes and counts.
#pragma once

#include <array>
#include <map>

#include "writers/perfetto/descriptors.h"
#include "writers/perfetto/stack_table.h"

namespace traceconv::perfetto_writer {

class HeapDumps {
 public:
  HeapDumps(const Workspace& workspace, Descriptors& descriptors, PageSink& sink, bool with_debug_info)
      : catalog_(workspace.catalog),
        descriptors_(descriptors),
        sink_(sink),
        stacks_(workspace.catalog, with_debug_info),
        charge_(workspace.budget, "heap stacks") {}

  // Takes samples in time order, each the change since the last of its stack. False if it is not of a heap profile.
  bool add(const Event& sample, int64_t time_ns);
  // Writes the dump of the present time.
  void flush();

 private:
  struct Totals {
    std::array<int64_t, 4> values{};  // Objects and bytes allocated, then objects and bytes in use.
    bool is_changed = false;
  };
  struct Heap {
    int32_t pid = 0;
    std::string_view name;
    tsl::robin_map<uint64_t, Totals, NumberHash> totals;  // By callstack iid.
    std::vector<uint64_t> changed;
  };

  void write_interned();
  void write_dump(Heap& heap, std::span<const uint64_t> callstacks, bool is_last);

  const Catalog& catalog_;
  Descriptors& descriptors_;
  PageSink& sink_;
  StackTable stacks_;  // Never cleared: a dump's totals go on from the last dump's, by iid.
  MemoryCharge charge_;
  std::map<std::pair<int32_t, std::string_view>, Heap> heaps_;
  std::vector<Heap*> changed_;
  Buffer interned_;
  int64_t time_ns_ = 0;
  uint64_t packet_count_ = 0;
  bool has_begun_ = false;
};

}  // namespace traceconv::perfetto_writer
