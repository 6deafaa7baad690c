// The Chrome JSON writer: sends each kind of event to the part that draws it.

#include "converter/analysis/kernel/kernel_slices.h"
#include "converter/analysis/slices/flow_ids.h"
#include "converter/analysis/slices/folding_line.h"
#include "converter/ir/attributes.h"
#include "writers/chrome_json/async_rows.h"
#include "writers/chrome_json/envelope.h"
#include "writers/chrome_json/first_children.h"
#include "writers/chrome_json/format.h"
#include "writers/chrome_json/sample_rows.h"
#include "writers/chrome_json/schedule_rows.h"
#include "writers/chrome_json/slice_feed.h"
#include "writers/chrome_json/viewer_times.h"

namespace traceconv::chrome_json_writer {
namespace {

constexpr LossKind kTooLargeForViewers{
    "chrome_json.large_output", "the JSON has more megabytes than a browser's viewers load; try a .pftrace output",
    Severity::kNote};
constexpr uint64_t kViewerLimitBytes = 500'000'000;
constexpr const char* kNoLanesFlag = "no-lanes";

// Every other batch is full.
bool is_last_batch(std::span<const Event> events) {
  if (events.size() >= Writer::kBatchEvents) return false;
  size_t bytes = 0;
  for (const Event& event : events) bytes += event.data_size;
  return bytes < Writer::kBatchBytes;
}

char phase_of(const FoldedSlice& slice) {
  switch (slice.event->kind) {
    case Kind::kBegin:
    case Kind::kComplete:
      return slice.unfinished() ? 'B' : 'X';
    case Kind::kFlowStart:
      return 's';
    case Kind::kFlowStep:
      return 't';
    case Kind::kFlowEnd:
      return 'f';
    default:
      return 'i';
  }
}

class JsonWriter final : public Writer {
 public:
  JsonWriter(const Workspace& workspace, Output& output)
      : catalog_(workspace.catalog),
        losses_(workspace.losses),
        output_(output),
        pages_(workspace, output),
        seats_(workspace),
        ties_(workspace.budget),
        samples_(workspace, seats_, pages_),
        schedule_(catalog_, seats_, pages_),
        async_(workspace, seats_, pages_),
        folding_(workspace, *this, feed_,
                 workspace.options.flag(kNoLanesFlag) != nullptr ? 1 : SliceFolder::kMaxLanes) {}

  void write(const ChunkPtr& batch) override {
    if (!std::exchange(has_started_, true)) pages_.start(time_base_ns(batch->events));
    folding_.add(batch);
  }

  void finish() override {
    if (!has_started_) pages_.start(0);
    folding_.finish();
    first_children_.flush();
    async_.finish();
    samples_.finish();
    schedule_.finish(last_ns_);
    pages_.flush();

    write_metadata_events(catalog_, seats_, source_rows_, pages_);
    write_file_keys(catalog_, pages_, drew_derived_samples_, output_);

    feed_.count_losses(losses_);
    if (pages_.bytes_written() > kViewerLimitBytes)
      losses_.add(kTooLargeForViewers, pages_.bytes_written() / 1'000'000);
  }

 private:
  friend FoldingLine<JsonWriter, SliceFeed>;

  void start_batch(const ChunkPtr& batch) {
    const std::vector<Event>& events = batch->events;
    pages_.start_batch(batch);
    samples_.start_batch(is_last_batch(events) ? kInt64Max : events.back().time_ns);
    for (const Event& event : events) {
      if (event.kind == Kind::kBegin || event.kind == Kind::kComplete) {
        samples_.yield_seat(event.track, events.front().time_ns);
      }
    }
    last_ns_ = events.back().time_ns;
  }
  void end_batch() {}

  [[gnu::always_inline]] void place(const Event& event) {
    source_rows_ += event.has(Event::kDerived) ? 0 : 1;
    const TrackId counter_before = std::exchange(last_counter_, TrackId::kNone);
    switch (event.kind) {
      case Kind::kSample:
        if (!sample_forms_.is_drawn(event)) return;
        drew_derived_samples_ |= event.has(Event::kDerived);
        return samples_.add(event);
      case Kind::kBegin:
      case Kind::kComplete:
        return ties_.add_start(event);
      case Kind::kAsyncBegin:
      case Kind::kAsyncInstant:
      case Kind::kAsyncEnd:
        return async_.add(event);
      case Kind::kCounter:
        return add_counter(event, counter_before);
      case Kind::kSwitch:
      case Kind::kWakeup:
        return schedule_.add(event);
      default:
        return;
    }
  }

  void on_slice(const FoldedSlice& slice) {
    const Event& event = *slice.event;
    Line line{.phase = phase_of(slice),
              .has_new_id = event.has(FlowIds::kHasNewId),
              .seat = seats_.of(event.track, slice.lane),
              .time_ns = event.time_ns,
              .value = event.value};
    if (event.type == TypeId::kNone) {  // A flow point that the feed made.
      line.category = Line::Category::kFlow;
      line.name = "flow";
      return pages_.add(line);
    }
    if (line.phase == 'X') line.value = static_cast<uint64_t>(saturating_sub(slice.end_ns, event.time_ns));
    if (line.phase == 'X' || line.phase == 'B') {
      ties_.place(event, slice.lane, slice.end_ns, pages_.base_ns(), line);
      first_children_.adapt(line, event);
    }
    pages_.add(line, &event, slice.end != nullptr && needs_row(*slice.end, line) ? slice.end : nullptr);
  }

  void on_placed(const FoldedSlice& slice) {
    if (slice.end != nullptr) ties_.add_end(*slice.event, slice.lane, slice.end_ns, pages_.base_ns());
  }

  // Most ends carry nothing, or just a thread time, which goes into `line`.
  static bool needs_row(const Event& end, Line& line) {
    if (end.depth != 0 || end.fields_size != 0) return true;
    AttributeReader in(end.attributes());
    if (!in.more()) return false;
    const Attribute first = in.next();
    line.has_thread_end = first.kind == AttributeKind::kThreadTime && !in.more();
    line.thread_end_ns = first.value.as_int();
    return !line.has_thread_end;
  }

  // The series that one source event gave stay in one JSON event.
  void add_counter(const Event& counter, TrackId before) {
    const Track& track = catalog_[counter.track];
    const Track& other = catalog_[before];
    const bool joins = before != TrackId::kNone && counter.has(Event::kDerived) &&
                       counter.time_ns == last_counter_ns_ && track.name == other.name &&
                       track.process == other.process && track.tid == other.tid && track.cpu == other.cpu &&
                       track.series != other.series;
    pages_.add({.phase = joins ? Line::kMoreSeries : 'C', .seat = seats_.of(counter.track), .time_ns = counter.time_ns},
               &counter);
    last_counter_ = counter.track;
    last_counter_ns_ = counter.time_ns;
  }

  Catalog& catalog_;
  Losses& losses_;
  Output& output_;
  const SampleForms sample_forms_{catalog_};

  Pages pages_;
  Seats seats_;
  EdgeTies ties_;
  SampleRows samples_;
  ScheduleRows schedule_;
  AsyncRows async_;
  FirstChildren first_children_{pages_};

  TrackId last_counter_ = TrackId::kNone;
  int64_t last_counter_ns_ = 0;

  bool has_started_ = false;
  int64_t last_ns_ = 0;
  uint64_t source_rows_ = 0;
  bool drew_derived_samples_ = false;

  SliceFeed feed_{catalog_, sample_forms_};
  FoldingLine<JsonWriter, SliceFeed> folding_;
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "chrome-json",
      .aliases = {"json", "chromium"},
      .summary = "Chrome trace events, for Perfetto, DevTools and speedscope",
      .viewer = "ui.perfetto.dev or DevTools",
      .extensions = {".json"},
      .flags = {{kNoLanesFlag, "", "leave slices that overlap on their own thread"}},
      .carries = KindSet::all(),
      .takes_calls_at_edges = true,
      .needs = [](const FormatOptions&) { return WriterNeeds{.first = WriterNeeds::First::kFrameNames}; },
      .open = [](const Workspace& workspace, Output& output) -> std::unique_ptr<Writer> {
        return with_kernel_slices(workspace, std::make_unique<JsonWriter>(workspace, output));
      },
  };
}

}  // namespace traceconv::chrome_json_writer
