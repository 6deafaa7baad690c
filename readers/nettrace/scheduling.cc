#include "readers/nettrace/scheduling.h"

namespace traceconv::nettrace {
namespace {

constexpr LossKind kEstimatedReturn{
    "nettrace.estimated_switch",
    "estimated from a thread's next event when it came back to a CPU, as the switch is in no recorded process",
    Severity::kNote};

}  // namespace

// Nothing tells when a thread that was not recorded stops running, so it is not shown as running, nor as runnable.
void Scheduling::mark(SchedEvent kind, std::string_view& payload, uint64_t offset, Event& event) {
  if (kind == SchedEvent::kWakeup) {
    const std::optional<SchedWakeup> wakeup = read_sched_wakeup(payload);
    const TrackId woken = wakeup ? threads_.of_task(wakeup->woken.tid, offset) : TrackId::kNone;
    if (woken == TrackId::kNone) return;
    event.kind = Kind::kWakeup;
    event.value = wakeup->value(woken);
  } else if (const std::optional<SchedSwitch> change = read_sched_switch(payload)) {
    const TrackId next = threads_.of_task(change->next.tid, offset);
    event.kind = Kind::kSwitch;
    event.value = change->value(next);
    has_switches_ = true;
    last_switch_ns_[event.cpu] = event.time_ns;
    left_ns_[event.track] = event.time_ns;
    left_ns_[next].reset();
  }
}

// The first sample comes, on average, half an interval after the return.
void Scheduling::add_return(const Event& event, bool is_sample) {
  const std::optional<int64_t> left_ns = std::exchange(left_ns_[event.track], std::nullopt);
  if (!left_ns || trace_.catalog[event.track].is_idle) return;
  int64_t& last_switch_ns = last_switch_ns_.try_emplace(event.cpu, kInt64Min).first->second;
  const int64_t guess_ns = saturating_sub(event.time_ns, is_sample ? half_interval_ns_ : 0);
  last_switch_ns = std::min(std::max({guess_ns, *left_ns, last_switch_ns}), event.time_ns);
  if (return_type_ == TypeId::kNone) return_type_ = trace_.catalog.intern(RecordType{.name = "switch_in"});
  ++returns_;
  trace_.add({.time_ns = last_switch_ns,
              .value = std::bit_cast<uint64_t>(Switch{.next = event.track, .prev_known = false}),
              .type = return_type_,
              .track = event.track,
              .cpu = event.cpu,
              .kind = Kind::kSwitch,
              .flags = Event::kDerived});
}

void Scheduling::finish() { trace_.losses.add(kEstimatedReturn, returns_); }

}  // namespace traceconv::nettrace
