// The first stage, on the ordered thread: turns events into rows, each with a layout and a thread.
#include <algorithm>

#include "converter/analysis/sched/off_cpu.h"
#include "converter/analysis/slices/lost_ends.h"
#include "converter/analysis/slices/parents_first.h"
#include "converter/analysis/slices/self_time.h"
#include "converter/analysis/slices/slice_names.h"
#include "converter/base/append_default.h"
#include "converter/base/text/text.h"
#include "converter/ir/spans.h"
#include "writers/nettrace/activities.h"
#include "writers/nettrace/batch_line.h"
#include "writers/nettrace/file_writer.h"
#include "writers/nettrace/format.h"
#include "writers/nettrace/thread_clocks.h"

namespace traceconv::nettrace_writer {
namespace {

constexpr LossKind kInventedTimeline{
    "nettrace.invented_timeline", "the timeline is invented: a profile's samples are all at time 0", Severity::kNote};

// Fewer than in a profile: each becomes a frame, an address and a symbol, and the slices' own events keep every name.
constexpr size_t kFreeStackNames = 40'000;

static_assert(static_cast<int>(Role::kWakeup) == static_cast<int>(Kind::kWakeup), "roles start with the kinds");
Role role_of(const Event& event) { return static_cast<Role>(event.kind); }

class NetTraceWriter final : public Writer {
 public:
  NetTraceWriter(const Workspace& workspace, Output& output)
      : workspace_(workspace),
        catalog_(workspace.catalog),
        layouts_(workspace, metadata_),
        processes_(workspace, system_events_),
        file_(workspace, output, processes_, system_events_),
        off_cpu_(workspace.catalog),
        clocks_(workspace),
        activities_(workspace),
        line_(workspace, [this](Batch& batch) { file_.commit(batch); }) {}

  void write(const ChunkPtr& chunk) override {
    if (!has_started_) start(chunk->events.front().time_ns);
    lost_ends_.add(chunk);
  }

  void finish() override {
    if (!has_started_) start(0);
    lost_ends_.finish();
    add_events(parents_first_.finish());
    open_batch(nullptr);
    if (self_time_) finish_self_time();
    add_stops_until(kInt64Max);
    processes_.finish(*batch_);
    submit_batch();
    line_.drain();
    file_.finish();
    layouts_.count_losses();
    if (catalog_.info.is_profile) workspace_.losses.add(kInventedTimeline);
  }

  std::optional<ShownWeight> shown_weight() const override { return layouts_.cpu_weight(); }

 private:
  void start(int64_t first_ns) {
    has_started_ = true;
    // TraceEvent's views leave out events at tick 0.
    shift_ns_ = first_ns < 1 ? saturating_sub(1, first_ns) : 0;
    processes_.start_at(first_ns);
    file_.start(first_ns, shift_ns_);
  }

  void add_events(const ChunkPtr& chunk) {
    if (chunk == nullptr) return;
    open_batch(chunk);
    const std::span<const Event> events = chunk->events;
    for (uint32_t index = 0; index < events.size(); ++index) {
      if (self_time_) [[unlikely]] {
        advance_slices(events[index]);
      } else if ((index = add_plain_events(events, index)) == events.size()) {
        break;
      }
      add_event(events[index], index);
    }
    submit_batch();
  }

  // Those that need nothing but a row like an earlier one. Returns the index of the first other event.
  [[gnu::flatten]] uint32_t add_plain_events(std::span<const Event> events, uint32_t index) {
    Batch& batch = *batch_;
    for (; index < events.size(); ++index) {
      const Event& event = events[index];
      const Layout* layout = event.kind == Kind::kInstant ? layouts_.recent_instant(event) : nullptr;
      if (layout == nullptr || layout->type->event_id) break;
      append_inline(batch.rows, {layout, processes_.thread(event.track, event.time_ns, batch), index});
    }
    return index;
  }

  void open_batch(ChunkPtr source) {
    batch_ = &line_.next();
    batch_->source = std::move(source);
    batch_->made.clear();
    batch_->rows.clear();
    batch_->activities.clear();
    batch_->thread_times.clear();
    batch_->notices.clear();
    batch_->exits.clear();
    batch_->definitions.clear();
  }

  void submit_batch() {
    metadata_.move_to(batch_->definitions);
    processes_.move_threads_to(batch_->definitions);
    batch_->shift_ns = shift_ns_;
    batch_->sequence_before = sequence_;
    sequence_ += static_cast<uint32_t>(batch_->rows.size());
    batch_->recent = file_.addresses().recent();
    line_.submit();
  }

  void add_event(const Event& event, uint32_t index) {
    if (event.kind <= Kind::kInstant) [[likely]] {
      const Layout& layout = layouts_.of(event, role_of(event));
      if (!layout.type->event_id) [[likely]] {
        if (layout.is_thread_time && catalog_.info.has_switches) note_running(event.track, event, layout.type->is_main);
        return add_row(event, index, layout);
      }
    }
    if (is_native(catalog_[event.type])) return add_native(event, index);
    switch (event.kind) {
      case Kind::kBegin:
      case Kind::kComplete:
      case Kind::kAsyncBegin:
        if (!self_time_ && (event.kind != Kind::kAsyncBegin || begins_span(event))) start_self_time(event);
        return add_row(event, index, layouts_.of(event, role_of(event)), activities_.begin(event));
      case Kind::kEnd:
      case Kind::kAsyncEnd:
        return add_end(event, index);
      case Kind::kAsyncInstant:
        return add_row(event, index, layouts_.of(event, role_of(event)), {activities_.around(event)});
      case Kind::kCounter:
        return add_counter(event);
      case Kind::kSwitch:
      case Kind::kWakeup:
        if (!event.has(Event::kDerived)) add_row(event, index, layouts_.of(event, role_of(event)));
        if (event.kind == Kind::kSwitch) add_off_cpu(event);
        return;
      default:
        return add_row(event, index, layouts_.of(event, role_of(event)));
    }
  }

  // The events of a NetTrace provider are written as they were. Readers derive the rest from them again.
  void add_native(const Event& event, uint32_t index) {
    const RecordType& type = catalog_[event.type];
    if (!event.has(Event::kDerived)) {
      add_row(event, index, layouts_.of(event, role_of(event)));
      if (type.provider == wire::kRundownProvider && type.event_id <= UINT8_MAX)
        processes_.note_rundown(event.track, static_cast<wire::RundownEvent>(type.event_id.value_or(0)));
    }
    if (event.kind == Kind::kSample && type.is_main && !system_events_.is_runtime_form) {
      add_row(event, index, layouts_.of(event, Role::kCpuCopy));
    }
    if (event.kind == Kind::kSwitch) add_off_cpu(event);
  }

  [[gnu::always_inline]] void add_row(const Event& event, uint32_t index, const Layout& layout,
                                      Activity activity = {}) {
    const ThreadRef thread = processes_.thread(event.track, event.time_ns, *batch_);
    Row& row = append_default(batch_->rows);
    row.layout = &layout;
    row.thread = thread;
    row.event = index;
    if (layout.is_thread_time) {
      const bool is_timed = layout.value == Layout::Value::kMilliseconds;
      ThreadTime& time = append_default(batch_->thread_times);
      time.milliseconds = is_timed ? clocks_.milliseconds(event, layout.type->metric) : 0;
      time.cpu = clocks_.cpu(event);
    }
    if (activity.number == 0) return;
    batch_->activities.push_back(activity);
    row.activity = static_cast<uint32_t>(batch_->activities.size());
  }

  // One event can end any number of slices, so the made rows have a limit of their own.
  void add_made(const Event& row, const EventData& data, Role role, Activity activity = {}) {
    if (batch_->made.bytes() >= 2 * kBatchBytes) {
      ChunkPtr source = batch_->source;
      submit_batch();
      open_batch(std::move(source));
    }
    const auto index = static_cast<uint32_t>(batch_->made.events.size());
    const Event& event = batch_->made.add(row, data);
    add_row(event, index | Row::kMade, layouts_.of(event, role), activity);
  }

  void add_off_cpu(const Event& event) {
    const std::optional<OffCpuTracker::Wait> wait = off_cpu_.on_switch(event);
    const TrackId next = event.as_switch().next;
    if (next != TrackId::kNone && !catalog_[next].is_idle) note_running(next, event, !wait);
    if (!wait) return;
    add_made({.time_ns = event.time_ns,
              .value = static_cast<uint64_t>(wait->duration_ns),
              .track = wait->thread,
              .cpu = event.cpu},
             {.stack = wait->stack}, Role::kOffCpu);
  }

  // Thread Time takes a thread for blocked until its first `cswitch`, also while it has samples.
  void note_running(TrackId thread, const Event& event, bool needs_cswitch) {
    if (clocks_.starts_running(thread) && needs_cswitch)
      add_made({.time_ns = event.time_ns, .track = thread, .cpu = event.cpu}, {}, Role::kFirstRun);
  }

  // A counter's event is named after its track, which viewers do not show.
  void add_counter(const Event& event) {
    const Track& track = catalog_[event.track];
    name_ = cut_utf8(track.name, kMaxNoteSize);
    if (!track.series.empty()) name_.append(name_.empty() ? "" : " ").append(cut_utf8(track.series, kMaxNoteSize));
    EventData data = data_of(event);
    if (!name_.empty()) data.name = name_;
    add_made(event, data, Role::kCounter);
  }

  // Viewers pair a stop with its start by provider and name too, so it takes those of the start.
  void add_end(const Event& event, uint32_t index) {
    const auto closed = activities_.end(event);
    if (!closed) return add_row(event, index, layouts_.of(event, role_of(event)));
    const Activities::Slice& slice = closed->slice;
    Event row = event;
    EventData data = data_of(event);
    data.name = !slice.name.empty() ? std::string_view(slice.name) : catalog_[slice.type].name;
    const RecordType& start = catalog_[slice.type];
    row.type = end_type(event.type, start);
    add_made(row, data, role_of(event), {slice.number});
  }

  TypeId end_type(TypeId own, const RecordType& start) {
    const RecordType& type = catalog_[own];
    if (type.provider == start.provider && type.category == start.category) return own;
    TypeId& adapted = end_types_[{own, &start}];
    if (adapted == TypeId::kNone) {
      RecordType copy = type;
      copy.provider = start.provider;
      copy.category = start.category;
      adapted = workspace_.catalog.intern(copy);
    }
    return adapted;
  }

  void add_stops_until(int64_t time_ns) {
    while (activities_.has_stop_until(time_ns)) {
      const Activities::Stop stop = activities_.take_stop();
      add_made({.time_ns = stop.time_ns, .type = stop.slice.type, .track = stop.track}, {.name = stop.slice.name},
               Role::kCompleteEnd, {stop.slice.number});
    }
  }

  void start_self_time(const Event& first) {
    const Workspace workspace{workspace_.options, workspace_.catalog, self_time_losses_, workspace_.pool,
                              workspace_.budget};
    self_time_.emplace(workspace, "nettrace", [this](const SelfTime::Slice& slice) { add_self_time(slice); });
    self_time_->bound_stacks([this] { write_self_time(); });
    self_time_->add(first, slice_names_.of(first));
  }

  // What self time leaves out, such as an end without a begin, is still in the file as an event.
  void finish_self_time() {
    self_time_->finish();
    write_self_time();
    for (const Loss& loss : self_time_losses_.list()) {
      if (loss.id == "nettrace.unfinished_slice" || loss.id == "nettrace.lost_ends") workspace_.losses.add(loss);
    }
  }

  // Adds the rows of the slices that end before the event. Async slices overlap the work of threads, and are left out,
  // but for spans, which have no threads.
  void advance_slices(const Event& event) {
    const bool may_count = event.kind <= Kind::kComplete || event.kind == Kind::kAsyncEnd || begins_span(event);
    const bool counts = may_count && !is_native(catalog_[event.type]);
    counts ? self_time_->add(event, slice_names_.of(event))
           : self_time_->add({.time_ns = event.time_ns}, StringId::kNone);
    write_self_time();
    add_stops_until(event.time_ns);
  }

  // Begins that never end pile up beyond the deepest stack and then end together. They make one row, not one each.
  void add_self_time(const SelfTime::Slice& slice) {
    if (ended_ && ended_->end_ns == slice.end_ns && ended_->track == slice.track && ended_->stack == slice.stack) {
      ended_->self_ns = saturating_add(ended_->self_ns, slice.self_ns);
      return;
    }
    write_self_time();
    add_stops_until(slice.end_ns);
    if (slice.self_ns > 0 && !system_events_.is_runtime_form) ended_ = slice;
  }

  void write_self_time() {
    if (!ended_) return;
    const SelfTime::Slice slice = *std::exchange(ended_, std::nullopt);
    const SliceStacks& stacks = self_time_->stacks();
    frames_.clear();
    for (SliceStackId id = slice.stack; id != SliceStackId::kEmpty; id = stacks[id].parent) {
      FrameId& frame = frame_of_name_[stacks[id].name];
      if (frame == FrameId::kNone) frame = workspace_.catalog.intern_frame(catalog_[stacks[id].name]);
      frames_.push_back(frame);
    }
    const int64_t time_ns = std::max(slice.end_ns, processes_.now_ns());
    add_made({.time_ns = time_ns, .value = static_cast<uint64_t>(slice.self_ns), .track = slice.track},
             {.stack = frames_}, Role::kSelfTime);
  }

  Workspace workspace_;
  const Catalog& catalog_;
  MetadataTable metadata_;
  SystemEvents system_events_{metadata_, catalog_.info.is_dotnet_runtime};
  Layouts layouts_;
  Processes processes_;
  FileWriter file_;

  OffCpuTracker off_cpu_;
  ThreadClocks clocks_;
  LostEnds lost_ends_{workspace_, [this](const ChunkPtr& chunk) { add_events(parents_first_.add(chunk)); }};
  ParentsFirst parents_first_;
  Activities activities_;
  std::map<std::pair<TypeId, const RecordType*>, TypeId> end_types_;
  Losses self_time_losses_;
  std::optional<SelfTime> self_time_;     // From the first slice on.
  std::optional<SelfTime::Slice> ended_;  // Not written yet.
  SliceNames slice_names_{workspace_, kFreeStackNames};
  IdMap<StringId, FrameId> frame_of_name_;
  std::vector<FrameId> frames_;
  std::string name_;

  bool has_started_ = false;
  int64_t shift_ns_ = 0;
  uint32_t sequence_ = 0;
  Batch* batch_ = nullptr;
  BatchLine line_;
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "nettrace",
      .summary = "NetTrace version 6, for PerfView and TraceEvent",
      .viewer = "PerfView",
      .extensions = {".nettrace"},
      .carries = KindSet::all(),
      .needs =
          [](const FormatOptions& options) {
            return WriterNeeds{.first =
                                   options.inlines ? WriterNeeds::First::kFrameNames : WriterNeeds::First::kNothing};
          },
      .open = [](const Workspace& workspace,
                 Output& output) { return std::make_unique<NetTraceWriter>(workspace, output); },
  };
}

}  // namespace traceconv::nettrace_writer
