// The second pass: each row becomes an event. The ordered thread keeps what blocks declare, and workers decode the
// rows.

#include <algorithm>
#include <memory>

#include "converter/ir/thread_sample_records.h"
#include "readers/nettrace/event_counters.h"
#include "readers/nettrace/format.h"
#include "readers/nettrace/labels.h"
#include "readers/nettrace/row_decoder.h"
#include "readers/nettrace/scheduling.h"
#include "readers/nettrace/threads.h"

namespace traceconv::nettrace {
namespace {

constexpr LossKind kRecorderLost{"nettrace.recorder_lost", "the recorder lost events"};
constexpr LossKind kNoRundown{"nettrace.no_rundown", "addresses have no name, as the file lacks the runtime's rundown"};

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
        parts_charge_(trace.budget, "stacks and labels between two sequence points"),
        threads_(trace, header, survey),
        activities_(trace),
        scheduling_(trace, header, threads_),
        counters_(trace),
        sampled_twice_(trace),
        jobs_(
            trace.pool, trace.budget, [this](DecodeJob& job) { decoder().decode(job); },
            [this](DecodeJob& job) { emit(job); }) {
    for (unsigned i = 0; i < trace.pool.threads(); ++i)
      decoders_.push_back(std::make_unique<RowDecoder>(trace, input, header, survey.sample_interval_ns, unknown_));
    for (const Program& program : survey.programs) program_starts_.push_back(program.first_offset);
    std::ranges::sort(program_starts_);
  }

  void run() {
    if (survey_.cpu_sample != TypeId::kNone && (!header_.is_ours || survey_.thread_sample))
      trace_.catalog.info.list_sample_type(survey_.cpu_sample);
    if (survey_.thread_sample) list_sample_types(*survey_.thread_sample);
    walk(trace_, trace_.losses);
    jobs_.drain();
    scheduling_.finish();
    sampled_twice_.finish();
    for (const auto& entry : classes_) count_rowless(entry.second);
    trace_.losses.add(kRecorderLost, survey_.lost_events);
    if (!survey_.has_rundown && !header_.is_v6) trace_.losses.add(kNoRundown, unknown_.count());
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

  RowDecoder& decoder() { return *decoders_[WorkerPool::thread_index()]; }

  bool reads_lists() const override { return true; }
  void prepare(LoadedBlock& block) const override {
    if (block.extent.kind == wire::BlockKind::kEvents) {
      block.outline.read_groups(body_of(block), header_);
    } else if (block.extent.kind == wire::BlockKind::kStacks) {
      block.lists.bytes.swap(block.bytes);
      index_stacks(input_.place(block.extent.offset), block.lists);
    } else if (block.extent.kind == wire::BlockKind::kLabels) {
      LabelReader(block.lists, header_.is_ours, survey_.is_one_collect).read(body_of(block));
    }
  }

  void on_metadata(EventMetadata metadata) override {
    constexpr int64_t kBytesPerDeclaredByte = 4;
    Declared& declared = classes_[metadata.id];
    if (declared.type != nullptr) {
      jobs_.drain();
      count_rowless(declared);
    }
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
  void on_stacks(ListBlock& block) override { add_lists(parts_->stacks, block); }
  void on_labels(ListBlock& block) override { add_lists(parts_->labels, block); }
  void add_lists(ListsById& lists, ListBlock& block) {
    if (lists.is_replaced_by(block)) jobs_.drain();
    new_list_bytes_ += block.bytes.size();
    lists.add(std::move(block));
    parts_charge_.set(parts_->stacks.memory() + parts_->labels.memory());
  }
  void on_sequence_point(bool forgets_threads) override {
    parts_ = std::make_shared<RowParts>();
    if (forgets_threads) threads_.forget();
  }

  void on_progress(uint64_t offset) override { progress_.set_progress(offset); }

  void on_events(LoadedBlock& block) override {
    if (block.outline.groups.empty()) return;
    const int64_t lead_ns = survey_.tasks.empty() ? 0 : scheduling_.lead_ns();
    const int64_t earliest_ns =
        saturating_sub(survey_.earliest_ns[block.extent.offset / Survey::kStretchSize], lead_ns);
    if (!needs_order(block)) return submit(block, earliest_ns);
    jobs_.drain();
    advance_to(earliest_ns);
    add_in_order(RowReader(body_of(block), header_.is_v6));
  }

  void advance_to(int64_t earliest_ns) {
    if (earliest_ns > watermark_ns_) trace_.watermark(watermark_ns_ = earliest_ns);
  }

  // Whether what a row of the block becomes depends on the rows before it.
  bool needs_order(const LoadedBlock& block) const {
    const auto start = std::ranges::upper_bound(program_starts_, block.extent.offset);
    if (start != program_starts_.end() && *start <= block.extent.offset + block.extent.size) return true;
    return scheduling_.has_switches() || std::ranges::any_of(block.outline.groups, [this](const auto& group) {
             const auto declared = classes_.find(group.metadata_id);
             if (declared == classes_.end()) return false;
             const EventClass& type = *declared->second.type;
             return type.sched_event != SchedEvent::kNone || type.meaning == Meaning::kJitBegin ||
                    type.meaning == Meaning::kMethodLoad || type.meaning == Meaning::kEventCounters ||
                    (type.meaning == Meaning::kThreadSample && survey_.cpu_sample != TypeId::kNone);
           });
  }

  // For `row` and those like it, which are `count` in all.
  DecodeJob::Target target_of(const Row& row, uint64_t count) {
    const auto declared = classes_.find(row.metadata_id);
    if (declared == classes_.end()) return {.is_undeclared = true};
    if (!declared->second.has_rows) {
      declared->second.type->rowless_events += count;
      return {};
    }
    const Threads::Binding* thread = threads_.of(row);
    if (thread == nullptr) return {.is_undeclared = true};
    return {declared->second.type.get(), *thread};
  }

  void submit(LoadedBlock& block, int64_t earliest_ns) {
    constexpr size_t kBytesInFlight = 12 << 20;
    DecodeJob& job = jobs_.next();
    job.earliest_ns = earliest_ns;
    job.rows.emplace(body_of(block), header_.is_v6);
    job.bytes.swap(block.bytes);
    job.group_of_row = std::move(block.outline.group_of_row);
    job.rows_done = 0;
    job.parts = parts_;
    job.targets.clear();
    for (const BlockOutline::Group& group : block.outline.groups) {
      const Row first{.thread = group.thread, .metadata_id = group.metadata_id, .offset = group.first_offset};
      job.targets.push_back(target_of(first, group.rows));
    }
    // Stacks and labels are held as they were declared, and again in the rows.
    job.cost = job.bytes.size() + job.group_of_row.size() * 2 * sizeof(Event) + 2 * std::exchange(new_list_bytes_, 0);
    in_flight_ += job.cost;
    jobs_.submit();
    while (in_flight_ > kBytesInFlight) jobs_.commit_oldest();
  }

  void emit(DecodeJob& job) {
    in_flight_ -= job.cost;
    advance_to(job.earliest_ns);
    while (true) {
      for (DecodeJob::Piece& piece : job.pieces) emit(piece);
      job.pieces.clear();
      if (job.is_done()) break;
      decoder().decode(job);
    }
    job.parts.reset();
    job.group_of_row = std::vector<uint32_t>();
    const Buffer freed = std::move(job.bytes);
  }

  void emit(DecodeJob::Piece& piece) {
    constexpr size_t kFewEvents = 64;  // They are not worth the memory of a chunk.
    Chunk& chunk = *piece.chunk;
    for (const auto& [index, mark] : piece.unpaired) pair(chunk.events[index], mark, chunk.events[index].name());
    if (chunk.events.size() > kFewEvents || chunk.cut_stacks != 0 || chunk.cut_names != 0)
      return trace_.emit(std::move(piece.chunk));
    for (const Event& event : chunk.events) trace_.add(event, data_of(event));
  }

  void pair(Event& event, const ActivityPairs::Mark& mark, std::string_view name) {
    event.value = event.kind == Kind::kAsyncBegin ? activities_.start(mark) : activities_.stop(mark, name);
  }

  void add_in_order(RowReader rows) {
    RowDecoder& decoding = decoder();
    decoding.start_block(*parts_);
    while (const Row* row = rows.next()) {
      const DecodeJob::Target target = target_of(*row, 1);
      if (target.type != nullptr) add_event(decoding, *row, *target.type, target.thread);
      if (target.is_undeclared) trace_.losses.add(kUndeclared, input_.place(row->offset));
    }
  }

  void add_event(RowDecoder& decoding, const Row& row, EventClass& type, const Threads::Binding& thread) {
    Event event = decoding.place(row, thread);
    scheduling_.note_running(event, type.unit_ns != 0);
    std::string_view payload = row.payload;
    if (type.sched_event != SchedEvent::kNone) scheduling_.mark(type.sched_event, payload, row.offset, event);
    EventData data;
    if (!decoding.complete(row, payload, type, thread, event, data)) return;
    if (const auto& mark = decoding.unpaired()) pair(event, *mark, data.name);
    if (type.meaning == Meaning::kThreadSample && thread.code->has_cpu_samples) sampled_twice_.adapt(event);
    trace_.add(event, data);
    if (type.meaning == Meaning::kEventCounters) counters_.add(event, data.fields);
  }

  Input& progress_;
  Survey& survey_;
  TraceBuilder& trace_;
  MemoryCharge charge_;
  MemoryCharge parts_charge_;
  tsl::robin_map<uint32_t, Declared, NumberHash> classes_;
  Threads threads_;
  std::vector<uint64_t> program_starts_;  // Offsets, in order.
  std::shared_ptr<RowParts> parts_ = std::make_shared<RowParts>();
  UnknownAddresses unknown_;
  std::vector<std::unique_ptr<RowDecoder>> decoders_;  // By worker.
  ActivityPairs activities_;
  Scheduling scheduling_;
  EventCounters counters_;
  ThreadSampleRecords sampled_twice_;
  int64_t watermark_ns_ = kInt64Min;
  size_t new_list_bytes_ = 0;  // Since the last job.
  size_t in_flight_ = 0;       // The cost of the jobs.
  OrderedJobs<DecodeJob> jobs_;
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
