// The second pass: each row becomes an event.

#include "converter/ir/attributes.h"
#include "converter/ir/thread_sample_records.h"
#include "readers/nettrace/event_builder.h"
#include "readers/nettrace/event_counters.h"
#include "readers/nettrace/format.h"
#include "readers/nettrace/labels.h"
#include "readers/nettrace/scheduling.h"
#include "readers/nettrace/stacks.h"
#include "readers/nettrace/threads.h"

namespace traceconv::nettrace {
namespace {

constexpr LossKind kRecorderLost{"nettrace.recorder_lost", "the recorder lost events"};
constexpr LossKind kUndeclared{"nettrace.undeclared", "skipped events whose metadata or thread is not declared",
                               Severity::kDamage};
constexpr LossKind kOnCounterTrack{"nettrace.on_counter_track",
                                   "skipped events that are no counters, but whose thread stands for one",
                                   Severity::kDamage};
constexpr LossKind kMissingPart{"nettrace.missing_stack", "events lack their stack or labels, which are not declared",
                                Severity::kDamage};
constexpr LossKind kNoRundown{
    "nettrace.no_rundown",
    "addresses have no name: the file lacks the rundown, which the runtime writes when the session ends normally"};

void describe_trace(const FileHeader& header, const Survey& survey, TraceInfo& info) {
  info.pointer_size = static_cast<uint8_t>(header.pointer_size);
  info.cpu_count = header.cpu_count;
  info.hostname = header.notes.text(wire::kHostKey);
  info.lost_events += survey.lost_events;
  if (header.is_ours) {
    info.is_profile = header.notes.has(wire::kProfileKey);
    info.profile_duration_ns = header.notes.number(wire::kProfileKey);
    for (size_t clock = 0; clock < wire::kClockKeys.size(); ++clock) {
      const std::optional<int64_t> offset_ns = header.notes.number(wire::kClockKeys[clock]);
      if (offset_ns) info.clocks.push_back({static_cast<Clock>(clock), *offset_ns});
    }
    return;
  }
  if (survey.is_linux && !header.is_v6) info.clocks.push_back({Clock::kMonotonic, 0});
  if (header.start_unix_ns) {
    info.clocks.push_back(
        {Clock::kRealtime, saturating_sub(*header.start_unix_ns, header.time_ns(header.start_ticks))});
  }
}

class Converter final : public Walker {
 public:
  Converter(Input& input, const FileHeader& header, Survey& survey, TraceBuilder& trace)
      : Walker(input, header),
        progress_(input),
        survey_(survey),
        trace_(trace),
        charge_(trace.budget, "kinds of event"),
        threads_(trace, header, survey),
        stacks_(trace, header, survey),
        labels_(trace.budget, header.is_ours, survey.is_one_collect),
        builder_(trace, header, survey.sample_interval_ns),
        scheduling_(trace, header, threads_),
        counters_(trace),
        sampled_twice_(trace) {}

  void run() {
    if (survey_.cpu_sample != TypeId::kNone && (!header_.is_ours || survey_.thread_sample))
      trace_.catalog.info.list_sample_type(survey_.cpu_sample);
    if (survey_.thread_sample) list_sample_types(*survey_.thread_sample);
    walk(trace_.losses);
    scheduling_.finish();
    sampled_twice_.finish();
    for (const auto& entry : classes_) count_rowless(entry.second);
    trace_.losses.add(kRecorderLost, survey_.lost_events);
    if (!survey_.has_rundown && !header_.is_v6) trace_.losses.add(kNoRundown, stacks_.unknown_addresses());
  }

 private:
  struct Declared {
    std::unique_ptr<EventClass> type;
    bool has_rows = true;
    int64_t cost = 0;
  };

  // Both are columns of a profile, even if no thread ever ran or waited.
  void list_sample_types(const EventMetadata& metadata) {
    EventClass sampler(metadata, header_, false, trace_.catalog);
    for (const auto flavour : {EventClass::Flavour::kUsual, EventClass::Flavour::kWaiting}) {
      trace_.catalog.info.sample_types.push_back(sampler.exact_type(flavour));
    }
  }

  void on_metadata(EventMetadata metadata) override {
    constexpr int64_t kBytesPerDeclaredByte = 4;
    Declared& declared = classes_[metadata.id];
    if (declared.type != nullptr) count_rowless(declared);
    declared.type = std::make_unique<EventClass>(metadata, header_, survey_.is_one_collect, trace_.catalog);
    declared.has_rows = declared.type->meaning != Meaning::kSystem && declared.type->role <= wire::Role::kOffCpu;
    charge_.add(-declared.cost);
    charge_.add(declared.cost = static_cast<int64_t>(sizeof(EventClass) + metadata.size * kBytesPerDeclaredByte));
  }

  void count_rowless(const Declared& declared) {
    const EventClass& type = *declared.type;
    if (type.rowless_events != 0) trace_.count(type.type().source_name, type.rowless_events);
  }

  void on_thread(ThreadEntry thread) override { threads_.declare(std::move(thread)); }
  void on_thread_removed(uint64_t index) override { threads_.remove(index); }
  void on_stacks(ByteCursor block) override { stacks_.add_block(block); }
  void on_labels(ByteCursor block) override { labels_.add_block(block); }
  void on_sequence_point(bool forgets_threads) override {
    stacks_.forget();
    labels_.forget();
    if (forgets_threads) threads_.forget();
  }

  void on_progress(uint64_t offset) override {
    progress_.set_progress(offset);
    const int64_t lead_ns = survey_.tasks.empty() ? 0 : scheduling_.lead_ns();
    const int64_t earliest_ns = saturating_sub(survey_.earliest_ns[offset / Survey::kStretchSize], lead_ns);
    if (earliest_ns > watermark_ns_) trace_.watermark(watermark_ns_ = earliest_ns);
  }

  void on_events(RowReader& rows) override {
    while (const Row* row = rows.next()) {
      const auto declared = classes_.find(row->metadata_id);
      if (declared != classes_.end() && !declared->second.has_rows) {
        ++declared->second.type->rowless_events;
      } else if (const Threads::Binding* thread = declared != classes_.end() ? threads_.of(*row) : nullptr) {
        add_event(*row, *declared->second.type, *thread);
      } else {
        trace_.losses.add(kUndeclared, input_.place(row->offset));
      }
    }
  }

  void add_event(const Row& row, EventClass& type, const Threads::Binding& thread) {
    Event event{.time_ns = header_.time_ns(row.ticks), .track = thread.track};
    // Before version 6, the cpu is that of the capture thread, which for a sample is the sampler.
    if (header_.is_v6 || row.thread == row.capture_thread) {
      const uint32_t limit = header_.cpu_count != 0 ? header_.cpu_count : Event::kNoCpu;
      if (row.cpu < limit) event.cpu = static_cast<uint16_t>(row.cpu);
    }
    EventData data;
    if (row.stack_id != 0) data.stack = or_missing(stacks_.find(row.stack_id, thread.program, event.time_ns), row);
    add_labels(row, builder_.attributes());
    scheduling_.note_running(event, type.unit_ns != 0);
    ByteCursor payload = payload_of(row);
    if (type.sched_event != SchedEvent::kNone) [[unlikely]] {
      std::string_view record = payload.rest();
      scheduling_.mark(type.sched_event, record, row.offset, event);
      payload = ByteCursor(record, payload.place());
    }
    builder_.build(type, payload, event, data);
    if (event.kind != Kind::kCounter && trace_.catalog[event.track].kind == TrackKind::kCounter) [[unlikely]]
      return trace_.losses.add(kOnCounterTrack, input_.place(row.offset));
    if (type.meaning == Meaning::kThreadSample && survey_.programs[thread.program].has_cpu_samples)
      sampled_twice_.adapt(event);
    trace_.add(event, data);
    if (type.meaning == Meaning::kEventCounters) [[unlikely]]
      counters_.add(event, data.fields);
  }

  void add_labels(const Row& row, Buffer& to) {
    to.clear();
    if (row.labels_id != 0) to.append(or_missing(labels_.find(row.labels_id), row));
    const auto add_id = [&to](AttributeKind kind, const Guid& id) {
      if (load<__uint128_t>(id.data()) != 0) add_attribute(to, kind).bytes({id.data(), id.size()});
    };
    add_id(AttributeKind::kActivityId, row.activity);
    add_id(AttributeKind::kRelatedActivityId, row.related_activity);
  }

  template <typename T>
  T or_missing(const std::optional<T>& part, const Row& row) {
    if (!part) trace_.losses.add(kMissingPart, input_.place(row.offset));
    return part.value_or(T());
  }

  Input& progress_;
  Survey& survey_;
  TraceBuilder& trace_;
  MemoryCharge charge_;
  tsl::robin_map<uint32_t, Declared, NumberHash> classes_;
  Threads threads_;
  Stacks stacks_;
  Labels labels_;
  EventBuilder builder_;
  Scheduling scheduling_;
  EventCounters counters_;
  ThreadSampleRecords sampled_twice_;
  int64_t watermark_ns_ = kInt64Min;
};

void read_nettrace(Input& input, TraceBuilder& trace) {
  input.make_seekable();
  const FileHeader header = read_file_header(input);
  Survey survey = survey_file(input, header, trace);
  describe_trace(header, survey, trace.catalog.info);
  trace.frames_have_names = !survey.looks_up_names;
  Converter(input, header, survey, trace).run();
}

// The older .netperf is claimed too, so that it is refused by name.
Match sniff_nettrace(const Input& input, const FormatOptions& /*options*/) {
  using namespace std::string_view_literals;
  const std::string_view head = input.head();
  if (head.starts_with("Nettrace\0\0\0\0"sv) || head.starts_with("Nettrace\x14\0\0\0"sv)) return Match::kSure;
  return head.starts_with("\x14\0\0\0!FastSerialization.1"sv) ? Match::kLikely : Match::kNo;
}

}  // namespace

ReaderFormat reader_format() {
  return {
      .name = "nettrace",
      .summary = "NetTrace versions 4 to 6, from .NET's EventPipe, one_collect and traceconv",
      .sniff = sniff_nettrace,
      .read = read_nettrace,
  };
}

}  // namespace traceconv::nettrace
