// Writes switches, wakeups and the CPUs' frequency and idle counters as ftrace events, which fill the viewer's CPU
// rows.
#pragma once

#include <memory>

#include "writers/perfetto/cpu_bundle.h"
#include "writers/perfetto/descriptors.h"

namespace traceconv::perfetto_writer {

class SchedBundles {
 public:
  SchedBundles(const Workspace& workspace, Descriptors& descriptors, PageSink& sink)
      : workspace_(workspace), catalog_(workspace.catalog), descriptors_(descriptors), sink_(sink) {}

  // All take events in time order, and the time to write. An event `is_tied` if another may have the same time. It is
  // then not made compact, because the trace processor keeps the order of equal times only among plain events.
  void add_switch(const Event& event, int64_t time_ns, bool is_tied);
  void add_wakeup(const Event& event, int64_t time_ns, bool is_tied);
  // False if it is not one of the CPUs' counters.
  bool add_counter(const Event& event, int64_t time_ns);

  void flush();
  void finish();

 private:
  // TrackId::kNone stands for the idle thread here.
  struct Task {
    TrackId thread = TrackId::kNone;
    uint8_t priority = 0;
    bool operator==(const Task&) const = default;
  };
  struct Cpu {
    std::optional<Task> running;
    std::unique_ptr<CpuBundle> bundle;
  };

  TrackId unless_idle(TrackId thread) const { return catalog_[thread].is_idle ? TrackId::kNone : thread; }
  int32_t tid_of(TrackId thread) { return thread == TrackId::kNone ? 0 : descriptors_.thread_seat(thread).tid; }
  std::string_view name_of(TrackId thread) const;
  uint16_t invent_cpu(TrackId thread);
  Cpu& cpu_at(uint16_t cpu);
  CpuBundle& bundle_for(uint16_t cpu, CpuBundle::Form form, int64_t time_ns);
  template <typename Fill>
  void write_event(uint16_t cpu, int64_t time_ns, int32_t tid, uint32_t field, Fill fill);
  void write_switch(uint16_t cpu, int64_t time_ns, Task prev, ThreadState state, Task next);
  void write_compact_switch(uint16_t cpu, int64_t time_ns, ThreadState state, Task next);

  Workspace workspace_;
  const Catalog& catalog_;
  Descriptors& descriptors_;
  PageSink& sink_;
  std::vector<Cpu> cpus_;
  std::vector<uint16_t> unflushed_;
  bool has_wakings_ = false;
  uint64_t invented_cpus_ = 0;
  uint64_t gaps_ = 0;
};

}  // namespace traceconv::perfetto_writer
