#include "readers/perf_script/timeline.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <bit>

#include "readers/perf_script/loss_kinds.h"

namespace traceconv::perf_script {
namespace {

class Timeline {
 public:
  Timeline(const Survey& survey, int64_t shift_ns, TraceBuilder& trace)
      : survey_(survey), shift_ns_(shift_ns), trace_(trace), sees_every_switch_(survey.sees_every_switch()) {
    if (survey.has_switch_records)
      switch_type_ = trace.catalog.intern(RecordType{.name = "context_switch", .source_name = "context_switch"});
  }

  void emit() {
    std::vector<int64_t> still_to_come = survey_.earliest_ns;
    for (size_t i = still_to_come.size(); i-- > 1;)
      still_to_come[i - 1] = std::min(still_to_come[i - 1], still_to_come[i]);
    Buffer scratch;
    for (size_t i = 0; i < survey_.blocks.size(); ++i) {
      add_block(survey_.blocks.get(i, scratch));
      const bool is_last = i + 1 == survey_.blocks.size();
      if (!is_last && !chunk_->full()) continue;
      trace_.emit(std::exchange(chunk_, Chunk::create()));
      last_switches_.clear();
      if (!is_last) trace_.watermark(time_of(still_to_come[i + 1]));
    }
  }

 private:
  int64_t time_of(int64_t printed_ns) const {
    return saturating_add(std::min(printed_ns, survey_.latest_ns), shift_ns_);
  }

  void add_block(std::string_view rest) {
    while (!rest.empty()) {
      const auto row = load<Row>(rest.data());
      rest.remove_prefix(sizeof(Row));
      const size_t stack_bytes = row.depth * sizeof(FrameId);
      add_row(row, {.stack = {reinterpret_cast<const FrameId*>(rest.data()), row.depth},
                    .fields = rest.substr(stack_bytes, row.fields_size)});
      rest.remove_prefix(Chunk::padded_size(stack_bytes + row.fields_size));
    }
  }

  void add_row(const Row& row, const EventData& data) {
    Event event{.time_ns = time_of(row.time_ns),
                .value = row.period,
                .type = row.type,
                .track = row.thread == Tasks::kNone ? trace_.threads.global_track() : survey_.tasks.track(row.thread),
                .cpu = row.cpu,
                .flags = row.has_period ? Event::kHasValue : uint8_t{0}};
    if (row.time_ns > survey_.latest_ns && !(row.form == RowForm::kSample && survey_.events[row.event].is_off_cpu))
      trace_.losses.add(kBadTime);
    if (row.form == RowForm::kSample) return add_sample(survey_.events[row.event], event, data);
    if (row.form == RowForm::kSchedSwitch || row.form == RowForm::kSwitchRecord) return add_switch(row, event, data);
    if (row.form == RowForm::kWakeup) make_wakeup(row, event);
    chunk_->add(event, data);
  }

  void add_sample(const EventTypes::Sampled& sampled, Event event, const EventData& data) {
    event.kind = Kind::kSample;
    if (sampled.is_only_counted) {
      event.value = 1;
      event.flags = Event::kHasValue;
    }
    event.type = data.fields.empty() ? sampled.type : sampled.type_with_text;
    chunk_->add(event, data);
    if (!sampled.counts_each_switch || !survey_.has_switch_records) return;
    event.type = switch_type_;
    event.kind = Kind::kSwitch;
    event.flags = Event::kDerived;
    event.value = std::bit_cast<uint64_t>(Switch{});
    last_switches_[event.track] = chunk_->events.size();
    chunk_->add(event, {.stack = data.stack});
  }

  // A thread whose switches were not recorded would seem to wait for a CPU ever after, so its wakeup is a plain record.
  void make_wakeup(const Row& row, Event& event) const {
    if (!sees_every_switch_ && !(survey_.has_switch_records && survey_.tasks.has_events(row.other_thread))) return;
    auto wakeup = std::bit_cast<Wakeup>(row.detail);
    wakeup.woken = survey_.tasks.track(row.other_thread);
    event.kind = Kind::kWakeup;
    event.flags = 0;
    event.value = std::bit_cast<uint64_t>(wakeup);
  }

  void add_switch(const Row& row, Event event, const EventData& data) {
    auto change = std::bit_cast<Switch>(row.detail);
    // If only some of a thread's returns were known, the waits between them would be too long.
    if (sees_every_switch_ || survey_.has_switch_records)
      change.next = change.prev_known ? survey_.tasks.track(row.other_thread) : event.track;
    event.kind = Kind::kSwitch;
    event.flags = 0;
    event.value = std::bit_cast<uint64_t>(change);
    if (row.form == RowForm::kSwitchRecord) {
      event.type = switch_type_;
      event.flags = Event::kDerived;
      if (merge_with_sample(event)) return;
    } else if (survey_.has_switch_records) {
      last_switches_[event.track] = chunk_->events.size();
    }
    chunk_->add(event, data);
  }

  // A sample of sched_switch or context-switches comes just before the SWITCH record for the same switch.
  bool merge_with_sample(const Event& record) {
    const auto found = last_switches_.find(record.track);
    if (found == last_switches_.end()) return false;
    Event& sample = chunk_->events[found->second];
    last_switches_.erase(found);
    if (!record.as_switch().prev_known || sample.cpu != record.cpu || sample.time_ns > record.time_ns) return false;
    Switch change = sample.as_switch();
    if (change.prev_state == ThreadState::kUnknown) change.prev_state = record.as_switch().prev_state;
    if (change.next == TrackId::kNone) change.next = record.as_switch().next;
    sample.value = std::bit_cast<uint64_t>(change);
    return true;
  }

  const Survey& survey_;
  int64_t shift_ns_;
  TraceBuilder& trace_;
  bool sees_every_switch_;
  TypeId switch_type_ = TypeId::kNone;
  std::shared_ptr<Chunk> chunk_ = Chunk::create();
  tsl::robin_map<TrackId, size_t, NumberHash> last_switches_;  // Rows of `chunk_`.
};

}  // namespace

void emit_rows(const Survey& survey, int64_t shift_ns, TraceBuilder& trace) {
  Timeline(survey, shift_ns, trace).emit();
}

}  // namespace traceconv::perf_script
