#include "readers/perfetto/ftrace.h"

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"
#include "readers/common/linux/tracepoint.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::CompactSched;
using pftrace::FtraceEvent;
using pftrace::FtraceEventBundle;

constexpr size_t kMaxCompactNames = 1 << 20;

// One of the parallel arrays of a CompactSched.
class Column {
 public:
  Column(const Message& compact, uint32_t number) : numbers_(compact.bytes(number)) {}
  bool more() const { return numbers_.more(); }
  uint64_t next() {
    if (!more()) throw MalformedMessage("the arrays of a compact bundle differ in length");
    return numbers_.varint();
  }
  int32_t next_int() { return static_cast<int32_t>(next()); }
  std::string_view next_name(const std::vector<std::string_view>& names) {
    const uint64_t index = more() ? next() : UINT64_MAX;
    return index < names.size() ? names[index] : std::string_view();
  }

 private:
  WireReader numbers_;
};

RecordType record_type_of(const FtraceKind& kind) {
  RecordType type = tracepoint_type(kind.system, kind.name);
  for (std::string_view rest = kind.fields; !rest.empty();) {
    const std::string_view word = scan::take_until(rest, ' ');
    if (word == "-") continue;
    const char letter = word.back();
    if (letter == 'a') {
      type.fields.push_back({std::string(word.substr(0, word.size() - 2)), FieldKind::kArray, 0, {Field{}}});
      continue;
    }
    type.fields.push_back({std::string(word.substr(0, word.size() - 2)), letter == 's'   ? FieldKind::kString
                                                                         : letter == 'i' ? FieldKind::kInt64
                                                                         : letter == 'p' ? FieldKind::kPointer
                                                                                         : FieldKind::kUint64});
  }
  return type;
}

}  // namespace

Ftrace::Ftrace(Context& context, Tracks& tracks)
    : context_(context), trace_(context.trace), tracks_(tracks), marker_tracks_(context.trace) {}

// Events give a tid alone, and a state whose meaning depends on the kernel. The rest may be anywhere in the input.
void Ftrace::prepare() {
  std::string release = "4.4";  // As the trace processor assumes.
  context_.look_ahead(pftrace::TracePacket::kSystemInfo).advance([&](std::string_view info) {
    const Message kernel(Message(info).bytes(pftrace::SystemInfo::kKernel));
    if (kernel.has(pftrace::Kernel::kRelease)) release = kernel.bytes(pftrace::Kernel::kRelease);
  });
  states_ = TaskStates::from_kernel_release(release);
  Lookahead trees = context_.look_ahead(pftrace::TracePacket::kProcessTree);
  while (trees.advance([&](std::string_view tree) { tracks_.add_process_tree(tree, true); })) continue;
}

void Ftrace::read_bundle(std::string_view bytes, Sequence& sequence) {
  if (!states_) prepare();
  const Message bundle(bytes);
  if (bundle[FtraceEventBundle::kCpu] >= Event::kNoCpu) throw MalformedMessage("a CPU's number is above 65534");
  sequence_ = &sequence;
  cpu_ = static_cast<uint16_t>(bundle[FtraceEventBundle::kCpu]);
  if (cpu_ >= running_.size()) running_.resize(cpu_ + 1);
  to_boottime_ns_ = saturating_sub(bundle.as_int(FtraceEventBundle::kBoottimeReading),
                                   bundle.as_int(FtraceEventBundle::kClockReading));
  if (bundle[FtraceEventBundle::kLostEvents] != 0) {
    context_.lose(kRecorderLost, "runs of ftrace events");
    running_[cpu_] = {};
  }

  const Message compact(bundle.bytes(FtraceEventBundle::kCompactSched));
  std::vector<std::string_view> names;
  compact.each(CompactSched::kNames, [&](const WireField& name) {
    if (names.size() == kMaxCompactNames) throw MalformedMessage("a compact bundle has too many names");
    names.push_back(name.bytes);
  });
  read_compact_wakings(compact, names);
  read_compact_switches(compact, names);
  bundle.each(FtraceEventBundle::kSchemas, [&](const WireField& schema) { described_.describe(schema.bytes); });
  bundle.each(FtraceEventBundle::kEvents, [&](const WireField& event) { read_event(event.bytes); });
}

// A compact switch does not say who left: it is the one that the switch before let in.
void Ftrace::read_compact_switches(const Message& compact, const std::vector<std::string_view>& names) {
  Column states(compact, CompactSched::kSwitchPrevStates);
  Column tids(compact, CompactSched::kSwitchNextTids);
  Column priorities(compact, CompactSched::kSwitchNextPriorities);
  Column name_indexes(compact, CompactSched::kSwitchNextNames);
  uint64_t timestamp = 0;
  for (Column deltas(compact, CompactSched::kSwitchDeltas); deltas.more();) {
    timestamp += deltas.next();
    start_row(timestamp, type_of(FtraceEvent::kSchedSwitch).id, running_[cpu_].thread);
    const TrackId next = thread(tids.next_int(), name_indexes.next_name(names));
    add_switch(next, states.next(), running_[cpu_].priority, priorities.next_int());
  }
}

// Nor does a compact waking say who woke the thread, so this follows the bundle's switches alongside.
void Ftrace::read_compact_wakings(const Message& compact, const std::vector<std::string_view>& names) {
  Column tids(compact, CompactSched::kWakingTids);
  Column cpus(compact, CompactSched::kWakingCpus);
  Column priorities(compact, CompactSched::kWakingPriorities);
  Column name_indexes(compact, CompactSched::kWakingNames);
  Column switch_deltas(compact, CompactSched::kSwitchDeltas);
  Column switch_tids(compact, CompactSched::kSwitchNextTids);
  const auto after = [&](uint64_t time) { return switch_deltas.more() ? time + switch_deltas.next() : UINT64_MAX; };

  TrackId waker = running_[cpu_].thread;
  uint64_t next_switch = after(0);
  uint64_t timestamp = 0;
  for (Column deltas(compact, CompactSched::kWakingDeltas); deltas.more();) {
    timestamp += deltas.next();
    for (; next_switch < timestamp; next_switch = after(next_switch))
      waker = thread_at(next_switch, switch_tids.next_int());
    start_row(timestamp, type_of(FtraceEvent::kSchedWaking).id, waker != TrackId::kNone ? waker : thread(0));
    const TrackId woken = thread(tids.next_int(), name_indexes.next_name(names));
    add_wakeup(woken, cpus.next(), priorities.next_int());
  }
}

void Ftrace::read_event(std::string_view bytes) {
  uint64_t timestamp = 0;
  int32_t tid = 0;
  WireField payload;
  for (WireReader in(bytes); in.more();) {
    const WireField field = in.next();
    if (field.number == FtraceEvent::kTimestamp) timestamp = field.value;
    if (field.number == FtraceEvent::kTid) tid = static_cast<int32_t>(field.value);
    if (field.type == WireType::kSized) payload = field;
  }
  const KnownType type = type_of(payload.number);
  if (type.kind == nullptr && payload.number != FtraceEvent::kGeneric) {
    const TypeId described = described_.pack(payload, fields_);
    if (described == TypeId::kNone) return context_.lose_numbered(kUnknownEvent, "ftrace event", payload.number);
    start_row(timestamp, described, thread_at(timestamp, tid));
    return add_record(Kind::kInstant);
  }
  const Message event(payload.bytes);
  start_row(timestamp, type.id, thread_at(timestamp, tid));
  switch (payload.number) {
    case FtraceEvent::kSchedSwitch: {
      using Wire = pftrace::SchedSwitch;
      row_.track = thread(event.as_int32(Wire::kPrevTid), event.bytes(Wire::kPrevName));
      return add_switch(thread(event.as_int32(Wire::kNextTid), event.bytes(Wire::kNextName)), event[Wire::kPrevState],
                        sched_priority(event.as_int32(Wire::kPrevPriority)), event.as_int32(Wire::kNextPriority));
    }
    case FtraceEvent::kSchedWaking:
    case FtraceEvent::kSchedWakeup:
    case FtraceEvent::kSchedWakeupNew: {
      using Wire = pftrace::SchedWakeup;
      return add_wakeup(thread(event.as_int32(Wire::kTid), event.bytes(Wire::kName)), event[Wire::kTargetCpu],
                        event.as_int32(Wire::kPriority));
    }
    case FtraceEvent::kGeneric:
      return add_generic(event);
    default:
      pack_fields(*type.kind, event);
      return decode(payload.number, event);
  }
}

void Ftrace::start_row(uint64_t timestamp, TypeId type, TrackId track) {
  set_time(timestamp);
  row_ = {.time_ns = context_.clocks.implied(pftrace::ClockSnapshot::BOOTTIME, boottime_ns_),
          .type = type,
          .track = track,
          .cpu = cpu_};
}

Ftrace::KnownType Ftrace::type_of(uint32_t number) {
  if (const auto known = types_.find(number); known != types_.end()) return known->second;
  const FtraceKind* kind = find_ftrace_kind(number);
  if (kind == nullptr) return {};
  return types_[number] = {trace_.catalog.intern(record_type_of(*kind)), kind};
}

TrackId Ftrace::thread_at(uint64_t timestamp, int32_t tid) {
  set_time(timestamp);
  return thread(tid);
}

TrackId Ftrace::thread(int32_t tid, std::string_view name) {
  if (tid != 0) {
    const TrackId track = tracks_.lives().at(tid, boottime_ns_);
    tracks_.name_thread(track, name);
    return track;
  }
  if (idle_ == TrackId::kNone) {
    idle_ = trace_.threads.thread(0, 0);
    trace_.catalog.edit(idle_).is_idle = true;
    tracks_.name_thread(idle_, "swapper");
  }
  return idle_;
}

// The row's track is the thread that leaves, or kNone.
void Ftrace::add_switch(TrackId next, uint64_t prev_state, uint8_t prev_priority, int32_t next_priority) {
  const bool prev_known = row_.track != TrackId::kNone;
  running_[cpu_] = {next, sched_priority(next_priority)};
  if (!prev_known) row_.track = next;
  row_.kind = Kind::kSwitch;
  const ThreadState state = prev_known ? (*states_)(prev_state) : ThreadState::kUnknown;
  if (state == ThreadState::kDead || state == ThreadState::kZombie) tracks_.lives().died(row_.track, boottime_ns_);
  row_.value = std::bit_cast<uint64_t>(Switch{next, state, prev_priority, running_[cpu_].priority, prev_known});
  trace_.add(row_);
}

void Ftrace::add_wakeup(TrackId woken, uint64_t target_cpu, int32_t priority) {
  row_.kind = Kind::kWakeup;
  row_.value = std::bit_cast<uint64_t>(Wakeup{woken, static_cast<uint16_t>(target_cpu), sched_priority(priority)});
  trace_.add(row_);
}

void Ftrace::finish() {
  forget_transactions();
  Catalog& catalog = trace_.catalog;
  catalog.info.cpu_count = std::max(catalog.info.cpu_count, static_cast<uint32_t>(running_.size()));
}

}  // namespace traceconv::perfetto
