#include "readers/ftrace/dat/dat_reader.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "converter/analysis/kernel/syscall_names.h"
#include "converter/ir/attribute_edits.h"
#include "readers/common/linux/markers.h"
#include "readers/common/tick_rate.h"
#include "readers/ftrace/dat/run_decoder.h"
#include "readers/ftrace/loss_kinds.h"
#include "readers/ftrace/text/text_reader.h"

namespace traceconv::ftrace {
namespace {

void describe_clock(const DatFile& file, TraceBuilder& trace) {
  constexpr std::pair<std::string_view, Clock> kClocks[] = {
      {"mono", Clock::kMonotonic}, {"mono_raw", Clock::kMonotonicRaw}, {"boot", Clock::kBoottime}};
  std::vector<TraceInfo::ClockOffset>& clocks = trace.catalog.info.clocks;
  if (file.time.has_date()) clocks.push_back({Clock::kRealtime, 0});
  for (const auto& [name, clock] : kClocks) {
    if (file.clock == name && !file.time.is_guest())
      clocks.push_back({clock, saturating_sub(0, file.time.offset_ns())});
  }
}

// The rate of a clock that does not count nanoseconds, if it is known.
std::optional<int64_t> tick_rate(const DatFile& file, TraceBuilder& trace) {
  constexpr int64_t kUserHz = 100;  // The kernel scales jiffies to it, whatever its own rate.
  if (file.clock == "uptime") return kUserHz;
  if (file.clock != "counter" && file.clock != "ppc-tb" && (file.clock != "x86-tsc" || file.time.has_tsc()))
    return std::nullopt;
  const std::optional<int64_t> hz = tick_hz_from(trace.options);
  if (!hz) trace.losses.add_named(kClockTicks, file.clock);
  return hz;
}

void describe_trace(const DatFile& file, TraceBuilder& trace) {
  TraceInfo& info = trace.catalog.info;
  info.cpu_count = std::max(info.cpu_count, file.cpu_count);
  info.pointer_size = file.kernel.abi.long_size;
  if (info.hostname.empty()) info.hostname = file.hostname;
  if (!file.architecture.empty()) set_property(info.attributes, kArchitecture, file.architecture);
  describe_clock(file, trace);
}

// For each CPU, the first stream that has events of one kind.
std::vector<const Stream*> first_streams_with(bool Run::*has, const std::vector<Run>& runs, uint32_t cpu_count) {
  std::vector<const Stream*> streams(cpu_count);
  for (const Run& run : runs) {
    if (run.*has && streams[run.stream->cpu] == nullptr) streams[run.stream->cpu] = run.stream;
  }
  return streams;
}

std::vector<size_t> in_order_of_start(const std::vector<Run>& runs) {
  std::vector<size_t> order(runs.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return runs[a].first_ns < runs[b].first_ns; });
  return order;
}

// If the instance was saved without its name, the file has no other.
bool is_of_previous_boot(const Stream& stream, const DatFile& file) {
  const auto& instances = file.previous_boot.instances;
  if (instances.empty() || !stream.instance.empty()) return instances.contains(stream.instance);
  return std::ranges::all_of(file.streams, [](const Stream& other) { return other.instance.empty(); });
}

void commit_job(DecodeJob& job, MarkerTracks& marker_tracks, const DatContext& context) {
  TraceBuilder& trace = context.trace;
  for (const DecodeJob::WaitingMarker& waiting : job.markers) {
    Event& row = job.chunk->events[waiting.row];
    Marker marker = parse_marker(waiting.text);
    if (marker.tgid) marker.tgid = context.tasks.life(*marker.tgid, row.time_ns);
    row.track =
        marker.is_slice() ? context.tasks.marker_track(row.track, true) : marker_tracks.track_of(marker, row.track);
  }
  if (job.joined_kernel_stacks != 0) trace.count("ftrace:kernel_stack", job.joined_kernel_stacks);
  if (job.joined_user_stacks != 0) trace.count("ftrace:user_stack", job.joined_user_stacks);
  trace.emit(std::move(job.chunk));
  trace.watermark(job.next_first_ns);
}

// Runs are decoded in the order in which they start, so the pipeline holds only those that overlap in time.
void decode_runs(const DatContext& context, const std::vector<Run>& runs, Input& input) {
  TraceBuilder& trace = context.trace;
  const auto switch_streams = first_streams_with(&Run::has_switches, runs, context.file.cpu_count);
  const auto wakeup_streams = first_streams_with(&Run::has_wakeups, runs, context.file.cpu_count);
  const bool has_calls = std::any_of(runs.begin(), runs.end(), [](const Run& run) { return run.has_calls; });
  const std::vector<size_t> order = in_order_of_start(runs);

  MarkerTracks marker_tracks(trace);
  const KernelSymbols old_symbols(context.file.kernel.kallsyms, &context.file.previous_boot);
  const DatContext old_context{context.input, context.file, context.classes, old_symbols, context.tasks, trace};
  const TrackId global_track = trace.threads.global_track();
  std::vector<std::array<std::unique_ptr<RunDecoder>, 2>> decoders(trace.pool.threads());
  const auto decode = [&](DecodeJob& job) {
    const bool is_old = is_of_previous_boot(*job.run->stream, context.file);
    std::unique_ptr<RunDecoder>& decoder = decoders[WorkerPool::thread_index()][is_old ? 1 : 0];
    if (decoder == nullptr) decoder = std::make_unique<RunDecoder>(is_old ? old_context : context, global_track);
    decoder->decode(job);
  };
  OrderedJobs<DecodeJob> jobs(trace.pool, trace.budget, decode,
                              [&](DecodeJob& job) { commit_job(job, marker_tracks, context); });

  uint64_t bytes_done = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    const size_t index = order[i];
    DecodeJob& job = jobs.next();
    job.run = &runs[index];
    job.following = index + 1 < runs.size() && runs[index + 1].leading_stacks != 0 ? &runs[index + 1] : nullptr;
    job.gives_switches = switch_streams[job.run->stream->cpu] == job.run->stream;
    job.gives_wakeups = wakeup_streams[job.run->stream->cpu] == job.run->stream;
    job.trace_has_calls = has_calls;
    job.next_first_ns = runs[order[std::min(i + 1, order.size() - 1)]].first_ns;
    input.set_progress(bytes_done += job.run->size);
    jobs.submit();
  }
  jobs.drain();
}

// The text of a latency tracer, which may be compressed as pages are.
class RunSource final : public ByteSource {
 public:
  RunSource(const Input& input, const DatFile& file, Losses& losses)
      : input_(input),
        order_(file.kernel.abi.order),
        losses_(losses),
        runs_(plan_runs(input, file.texts, order_, losses)) {}

  size_t read(char* to, size_t size) override {
    while (loaded_.empty() && next_ < runs_.size()) loaded_ = loader_.load(input_, runs_[next_++], order_, &losses_);
    const size_t copied = loaded_.copy(to, size);
    loaded_.remove_prefix(copied);
    return copied;
  }

 private:
  const Input& input_;
  const ByteOrder order_;
  Losses& losses_;
  const std::vector<Run> runs_;
  size_t next_ = 0;
  RunLoader loader_;
  std::string_view loaded_;
};

}  // namespace

void read_dat(Input& input, TraceBuilder& trace) {
  input.make_seekable();
  const std::unique_ptr<DatFile> file = read_dat_file(input, trace.losses);
  describe_trace(*file, trace);
  const std::optional<int64_t> tick_hz = tick_rate(*file, trace);
  if (tick_hz) file->time.set_tick_rate(*tick_hz);
  if (!file->texts.empty()) {
    RunSource source(input, *file, trace.losses);
    TextReader text(trace);
    if (tick_hz) text.set_tick_rate(*tick_hz);
    text.read(source, {.place = input.place(file->texts[0].offset)});
    text.finish();
  }

  std::vector<Run> runs = plan_runs(input, file->streams, file->kernel.abi.order, trace.losses);
  MemoryCharge charge(trace.budget, "runs of pages and kernel symbols");
  charge.set(runs.size() * (sizeof(Run) + sizeof(size_t)) + file->kernel.kallsyms.size());

  const KernelSymbols symbols(file->kernel.kallsyms);
  EventClasses classes(file->kernel, symbols, trace.catalog);
  Tasks tasks(trace);
  const DatContext context{input, *file, classes, symbols, tasks, trace};
  survey(context, runs);
  decode_runs(context, runs, input);
}

}  // namespace traceconv::ftrace
