// Bundles of kernel events: scheduling, counters, Android's markers, and records of other tracepoints.
#pragma once

#include "converter/ir/attributes.h"
#include "readers/common/linux/markers.h"
#include "readers/common/linux/sched.h"
#include "readers/perfetto/described_events.h"
#include "readers/perfetto/ftrace_kinds.h"
#include "readers/perfetto/tracks.h"

namespace traceconv::perfetto {

class Ftrace {
 public:
  Ftrace(Context& context, Tracks& tracks);

  void read_bundle(std::string_view bytes, Sequence& sequence);
  void finish();

 private:
  // The task that a CPU last switched to.
  struct Running {
    TrackId thread = TrackId::kNone;
    uint8_t priority = 0;
  };
  // One of the two events of a binder transaction, until the other is read: they may be on different CPUs.
  struct Transaction {
    std::optional<Event> receipt;
    Kind receipt_kind = Kind::kInstant;
  };
  struct KnownType {
    TypeId id = TypeId::kNone;
    const FtraceKind* kind = nullptr;
  };

  void prepare();
  void read_compact_switches(const Message& compact, const std::vector<std::string_view>& names);
  void read_compact_wakings(const Message& compact, const std::vector<std::string_view>& names);
  void read_event(std::string_view bytes);
  void start_row(uint64_t timestamp, TypeId type, TrackId track);
  KnownType type_of(uint32_t number);
  void set_time(uint64_t timestamp) { boottime_ns_ = saturating_add(static_cast<int64_t>(timestamp), to_boottime_ns_); }
  TrackId thread(int32_t tid, std::string_view name = {});  // At the time that was last set.
  TrackId thread_at(uint64_t timestamp, int32_t tid);
  void add_switch(TrackId next, uint64_t prev_state, uint8_t prev_priority, int32_t next_priority);
  void add_wakeup(TrackId woken, uint64_t target_cpu, int32_t priority);

  // In ftrace_events.cc. Each adds the rows for the event that row_ has been started for.
  void decode(uint32_t number, const Message& event);
  void pack_fields(const FtraceKind& kind, const Message& event);
  void add_record(Kind kind, std::string_view name = {});
  void add_counter(const NamedTrack& track, int64_t value);
  void add_marker(const Marker& marker, std::string_view text = {});
  void add_kernel_marker(uint32_t number, const Message& event);
  void add_interrupt(uint32_t number, const Message& event);
  TrackId place_thread(TrackId thread, int64_t pid);  // In that process.
  void add_new_task(const Message& event);
  void add_rss(const Message& event);
  void add_generic(const Message& event);
  void send_transaction(const Message& event);
  void receive_transaction(const Message& event);
  void add_receipt(Event row, Kind kind, uint32_t transaction);
  void add_binder_row(Event row, Kind kind, std::string_view name, AttributeKind flow, uint32_t transaction);
  void forget_transactions();

  Context& context_;
  TraceBuilder& trace_;
  Tracks& tracks_;
  MarkerTracks marker_tracks_;
  DescribedEvents described_{context_};
  std::optional<TaskStates> states_;  // Set by prepare().
  std::vector<Running> running_;      // By CPU.
  NumberMap<KnownType> types_;        // By field number.
  NumberMap<TypeId> generic_types_;
  NumberMap<Transaction> transactions_;
  NumberMap<ProcessId> memory_owners_;
  TrackId idle_ = TrackId::kNone;

  // Of the current bundle.
  Sequence* sequence_ = nullptr;
  uint16_t cpu_ = 0;
  int64_t to_boottime_ns_ = 0;

  // Of the current event.
  int64_t boottime_ns_ = 0;
  Event row_;
  Buffer fields_;
  Buffer attributes_;
  std::string repaired_;
};

}  // namespace traceconv::perfetto
