#include "writers/perfetto/format.h"

#include "converter/analysis/kernel/kernel_slices.h"
#include "converter/analysis/profile/sample_details.h"
#include "converter/analysis/slices/folding_line.h"
#include "converter/base/os/output_file.h"
#include "converter/ir/conventions.h"
#include "writers/perfetto/android_packets.h"
#include "writers/perfetto/async_tracks.h"
#include "writers/perfetto/framing.h"
#include "writers/perfetto/heap_dumps.h"
#include "writers/perfetto/profile_rows.h"
#include "writers/perfetto/samples.h"
#include "writers/perfetto/sched_bundles.h"
#include "writers/perfetto/slice_feed.h"
#include "writers/perfetto/step_encoder.h"

namespace traceconv::perfetto_writer {
namespace {

using Form = Step::Form;

constexpr LossKind kShifted{"perfetto.shifted", "all times were moved up, because the format has none below zero",
                            Severity::kNote};
constexpr LossKind kSampleDetails{"perfetto.sample_details", "dropped the fields and labels of a profile's samples"};
constexpr const char* kCompressFlag = "compress-packets";

constexpr KindSet kScheduling{Kind::kSwitch, Kind::kWakeup};

// A batch makes one page, unless held slices or a profile's stacks take it beyond these.
constexpr size_t kMaxPageSteps = 3 * Writer::kBatchEvents;
constexpr size_t kMaxPageBytes = 1 << 20;
// Only an event of unusual size takes a batch or a page beyond this. They are encoded one at a time.
constexpr size_t kHugeBytes = 4 << 20;

// The ordered thread decides where each event goes; workers encode the track events and compress.
class PerfettoWriter final : public Writer, PageSink {
 public:
  PerfettoWriter(const Workspace& workspace, Output& output) : workspace_(workspace), output_(output) {
    if (workers_write_) jobs_.set_step_in_order([this](Job& job) { write_out(job); });
  }

  void write(const ChunkPtr& batch) override {
    if (!std::exchange(has_opened_, true)) open(batch->events.front().time_ns);
    folding_.add(batch);
  }

  void finish() override {
    if (!has_opened_) open(0);
    folding_.finish();
    async_.finish();
    sched_.finish();
    samples_.finish();
    heap_.flush();
    profile_.finish();
    submit();
    jobs_.drain();
    Buffer last;
    schema_.write(last);
    output_.write(last.view());
  }

 private:
  friend FoldingLine<PerfettoWriter, SliceFeed>;

  struct Job {
    Page page;
    Buffer compressed;
  };

  void open(int64_t first_time_ns);
  void start_batch(const ChunkPtr& batch);
  void end_batch();
  void place(const Event& event);
  bool is_tied(const Event& event) const;
  void place_sample(const Event& sample, int64_t time_ns);
  void on_slice(const FoldedSlice& slice);
  void on_placed(const FoldedSlice& slice);
  void add_step(const FoldedSlice& slice, Form form, int64_t time_ns);
  bool is_one_packet(const FoldedSlice& slice);
  // Valid until the next call.
  const Seat& seat_of(TrackId track) {
    if (track != last_track_) last_seat_ = descriptors_.seat(last_track_ = track);
    return last_seat_;
  }

  void add(const Step& step) override { page().add(step); }
  Buffer& packets() override { return page().packets; }
  [[gnu::always_inline]] Page& page() {
    const bool has_room = page_ != nullptr && page_->steps.size() < kMaxPageSteps &&
                          page_->packets.size() + page_->copied_bytes < kMaxPageBytes;
    return has_room ? *page_ : next_page();
  }
  Page& next_page();
  void submit();
  void encode(Job& job);
  void write_out(const Job& job) { output_.write(compresses_ ? job.compressed.view() : job.page.packets.view()); }
  void commit(Job& job);

  Workspace workspace_;
  Output& output_;
  const bool compresses_ = workspace_.options.flag(kCompressFlag) != nullptr;
  const bool workers_write_ = dynamic_cast<const OutputFile*>(&output_) != nullptr;
  const bool with_inlines_ = workspace_.options.inlines;
  const TypeId log_type_ = android_log_type(workspace_.catalog);
  bool has_opened_ = false;
  int64_t shift_ns_ = 0;
  ChunkPtr batch_;
  Page* page_ = nullptr;
  TrackId last_track_ = TrackId::kNone;
  Seat last_seat_;

  Descriptors descriptors_{workspace_, *this};
  AsyncTracks async_{workspace_, descriptors_, *this};
  SchedBundles sched_{workspace_, descriptors_, *this};
  Samples samples_{workspace_, descriptors_, *this, with_inlines_};
  HeapDumps heap_{workspace_, descriptors_, *this, with_inlines_};
  ProfileRows profile_{workspace_, descriptors_, *this};

  TypedSchema schema_{workspace_.budget};
  std::vector<std::unique_ptr<StepEncoder>> encoders_{workspace_.pool.threads()};  // By thread.
  OrderedJobs<Job> jobs_{workspace_.pool, workspace_.budget, [this](Job& job) { encode(job); },
                         [this](Job& job) { commit(job); }};
  SliceFeed feed_{workspace_.catalog, log_type_};
  FoldingLine<PerfettoWriter, SliceFeed> folding_{workspace_, *this, feed_};
};

void PerfettoWriter::open(int64_t first_time_ns) {
  if (first_time_ns < 0) {
    shift_ns_ = saturating_sub(0, first_time_ns);
    workspace_.losses.add(kShifted);
  }
  write_opening(workspace_.catalog.info, shift_ns_, packets());
}

void PerfettoWriter::start_batch(const ChunkPtr& batch) {
  batch_ = batch;
  if (page_ != nullptr) page_->use(batch);
  const auto is_scheduling = [](const Event& event) { return kScheduling.has(event.kind); };
  if (batch->kinds.has_any(kScheduling) && std::ranges::any_of(batch->events, is_scheduling))
    descriptors_.stop_sharing_tids();
}

void PerfettoWriter::end_batch() {
  sched_.flush();
  submit();
  size_t bytes = 0;
  for (const Event& event : batch_->events) bytes += event.data_size;
  batch_ = nullptr;
  if (bytes > kHugeBytes) jobs_.drain();
}

void PerfettoWriter::place(const Event& event) {
  const int64_t time_ns = std::max<int64_t>(saturating_add(event.time_ns, shift_ns_), 0);
  descriptors_.set_time(time_ns);
  switch (event.kind) {
    case Kind::kSample:
      return place_sample(event, time_ns);
    case Kind::kAsyncBegin:
    case Kind::kAsyncEnd:
    case Kind::kAsyncInstant:
      return async_.add(event);
    case Kind::kSwitch:
    case Kind::kWakeup:
      if (is_wait_at_edge(event)) return;
      return event.kind == Kind::kSwitch ? sched_.add_switch(event, time_ns, is_tied(event))
                                         : sched_.add_wakeup(event, time_ns, is_tied(event));
    case Kind::kCounter:
      if (sched_.add_counter(event, time_ns)) return;
      return add({.form = Form::kCounter,
                  .time_ns = event.time_ns,
                  .track_uuid = descriptors_.seat(event.track).uuid,
                  .event = &event});
    default:
      if (event.type == log_type_ && event.kind == Kind::kInstant) {
        const Seat thread = descriptors_.thread_seat(event.track);
        return write_android_log(workspace_.catalog, event, thread, time_ns, packets());
      }
      seat_of(event.track);  // Now, because the folder may hold the event for long.
  }
}

// Whether an event of the batch may have the time of another.
bool PerfettoWriter::is_tied(const Event& event) const {
  const std::vector<Event>& events = batch_->events;
  const size_t i = &event - events.data();
  return i == 0 || i + 1 >= events.size() || events[i - 1].time_ns == event.time_ns ||
         events[i + 1].time_ns == event.time_ns;
}

void PerfettoWriter::place_sample(const Event& sample, int64_t time_ns) {
  const bool is_heap = heap_.add(sample, time_ns);
  const bool is_profile = workspace_.catalog.info.is_profile;
  if (!is_heap) is_profile ? profile_.add(sample) : samples_.add(sample, time_ns);
  if (!has_details(workspace_.catalog[sample.type], sample)) return;
  if (is_profile) return workspace_.losses.add(kSampleDetails);
  descriptors_.seat(sample.track);
}

[[gnu::always_inline]] inline void PerfettoWriter::add_step(const FoldedSlice& slice, Form form, int64_t time_ns) {
  const Seat& seat = seat_of(slice.event->track);
  const uint64_t uuid = slice.lane == 0 ? seat.uuid : descriptors_.lane_uuid(slice.event->track, slice.lane);
  page().add({.form = form,
              .time_ns = time_ns,
              .track_uuid = uuid,
              .thread_uuid = seat.thread_uuid,
              .event = slice.event,
              .end = slice.end});
}

// The form of a whole slice is for threads, and takes whole microseconds.
inline bool PerfettoWriter::is_one_packet(const FoldedSlice& slice) {
  const Event& event = *slice.event;
  return event.kind == Kind::kComplete && event.value % 1000 == 0 && slice.lane == 0 &&
         seat_of(event.track).is_thread();
}

// Readers sort by time and keep the file's order among equals, so an end may be written before its begin.
void PerfettoWriter::on_placed(const FoldedSlice& slice) {
  if (!is_one_packet(slice)) add_step(slice, Form::kEnd, slice.end_ns);
}

void PerfettoWriter::on_slice(const FoldedSlice& slice) {
  const Event& event = *slice.event;
  if (event.kind != Kind::kBegin && event.kind != Kind::kComplete) {
    return add_step(slice, is_flow_point(event.kind) ? Form::kFlowPoint : Form::kInstant, event.time_ns);
  }
  if (is_one_packet(slice)) return add_step(slice, Form::kComplete, event.time_ns);
  add_step(slice, Form::kBegin, event.time_ns);
  if (!slice.unfinished() && slice.end_ns == event.time_ns) add_step(slice, Form::kEnd, slice.end_ns);
}

Page& PerfettoWriter::next_page() {
  submit();
  page_ = &jobs_.next().page;
  if (batch_ != nullptr) page_->use(batch_);
  return *page_;
}

void PerfettoWriter::submit() {
  if (std::exchange(page_, nullptr) != nullptr) jobs_.submit();
}

void PerfettoWriter::encode(Job& job) {
  std::unique_ptr<StepEncoder>& encoder = encoders_[WorkerPool::thread_index()];
  if (encoder == nullptr) encoder = std::make_unique<StepEncoder>(workspace_, schema_, with_inlines_, shift_ns_);
  encoder->encode(job.page);
  if (job.page.packets.size() > kHugeBytes) encoder = nullptr;  // With its buffers.
  if (compresses_) compress_packets(job.page.packets.view(), job.compressed);
}

void PerfettoWriter::commit(Job& job) {
  if (!workers_write_) write_out(job);
  if (job.page.packets.size() > kHugeBytes) job = Job();
  job.compressed.clear();
  job.page.clear();
}

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "perfetto",
      .summary = "Perfetto protobuf, for ui.perfetto.dev and the trace processor",
      .viewer = "ui.perfetto.dev",
      .extensions = {".pftrace", ".perfetto-trace"},
      .flags = {{kCompressFlag, "", "compress packets with zlib; viewers open the file as it is"}},
      .carries = KindSet::all(),
      .takes_calls_at_edges = true,
      .open = [](const Workspace& workspace, Output& output) -> std::unique_ptr<Writer> {
        return with_kernel_slices(workspace, std::make_unique<PerfettoWriter>(workspace, output));
      },
  };
}

}  // namespace traceconv::perfetto_writer
