#include "readers/perf/format.h"

#include <algorithm>
#include <bit>

#include "converter/analysis/kernel/syscall_names.h"
#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"
#include "converter/symbols/finder.h"
#include "converter/symbols/symbolizer.h"
#include "converter/symbols/this_machine.h"
#include "readers/perf/container.h"
#include "readers/perf/event_names.h"
#include "readers/perf/loss_kinds.h"
#include "readers/perf/segment_decoder.h"
#include "readers/perf/tool_pool.h"

namespace traceconv::perf {
namespace {

std::optional<Clock> clock_of(int32_t clock_id) {
  switch (clock_id) {
    case 0:
      return Clock::kRealtime;
    case 1:
      return Clock::kMonotonic;
    case 4:
      return Clock::kMonotonicRaw;
    case 7:
      return Clock::kBoottime;
    default:
      return std::nullopt;
  }
}

void describe_clocks(const Recording& recording, TraceInfo& info) {
  const Attr& attr = recording.events.all().front().attr;
  // perf's own clock is none that another trace can name.
  if (!attr.has(kAttrUseClockId)) return;
  const std::optional<Clock> own = clock_of(attr.clock_id);
  if (own) info.clocks.push_back({*own, 0});
  if (recording.clock && own != Clock::kRealtime) {
    info.clocks.push_back(
        {Clock::kRealtime, static_cast<int64_t>(recording.clock->wall_ns - recording.clock->clock_ns)});
  }
}

symbols::Origin origin_of(const Recording& recording, const Survey& survey) {
  if (recording.hostname.empty()) return {};
  symbols::Origin origin{.is_this_host = symbols::is_this_host(recording.hostname)};
  if (!origin.is_this_host || !recording.events.all_timed()) return origin;
  if (!recording.events.all().front().attr.has(kAttrUseClockId)) {
    origin.ended_by_ns = symbols::wall_time_after(survey.latest);
  } else if (recording.clock) {
    origin.ended_by_ns = static_cast<int64_t>(recording.clock->wall_ns - recording.clock->clock_ns + survey.latest);
  }
  return origin;
}

void describe_trace(const Recording& recording, const Survey& survey, TraceInfo& info) {
  describe_clocks(recording, info);
  info.is_on_sched_clock = info.clocks.empty();
  info.has_switches = survey.has_switch_records || survey.sees_every_switch;
  info.hostname = repair_utf8(recording.hostname);
  info.cpu_count = recording.cpu_count;
  info.lost_events = survey.lost_events;
  Buffer attributes;
  const auto add = [&attributes](std::string_view key, const std::string& text) {
    if (!text.empty()) add_attribute(attributes, AttributeKind::kProperty, key).string(repair_utf8(text));
  };
  add("recorder_version", recording.recorder_version);
  add(kRecorderCommand, recording.command_line);
  add("kernel_release", recording.kernel_release);
  add(kArchitecture, recording.architecture);
  add("cpu", recording.cpu_description);
  info.attributes = attributes.view();
}

void note_what_was_not_recorded(const Recording& recording, const Survey& survey, TraceBuilder& trace) {
  bool has_times = false;
  for (const EventInfo& event : recording.events.all()) {
    if (!survey.has_samples[event.index]) continue;
    has_times = has_times || event.attr.samples(kSampleTime);
    if (!event.attr.samples(kSampleTime)) trace.losses.add_named(kNoTimes, event.name);
    if (event.sched_switch && !survey.sees_every_switch && !survey.has_switch_records) trace.losses.add(kNoSwitchIns);
  }
  trace.catalog.info.is_profile = !has_times && survey.latest == 0;
}

// Small recordings must not pay for clearing a large cache.
size_t frame_cache_size(const Survey& survey, const Workspace& workspace) {
  const size_t share = workspace.budget.sorter_bytes() / 4 / RecentFrames::kSlotBytes;
  return std::clamp<size_t>(std::bit_floor(std::min(survey.segments.size() << 11, share)), 1 << 11, 1 << 19);
}

// Only if decoding will take about as long, or the other symbol files would have to wait for it.
Task preload_kernel_names(const Recording& recording, const Survey& survey, const Machine& machine,
                          TraceBuilder& trace) {
  constexpr uint64_t kManyBytes = 32 << 20;
  uint64_t bytes = 0;
  for (const Segment& segment : survey.segments) bytes += segment.size;
  const bool sees_kernel = std::ranges::any_of(recording.events.all(), [&](const EventInfo& event) {
    return survey.has_samples[event.index] && !event.attr.has(kAttrExcludeKernel);
  });
  if (bytes < kManyBytes || !sees_kernel || machine.kernel_image() == nullptr) return {};
  return symbols::preload_kernel(trace, trace.binaries, *machine.kernel_image());
}

// Counts the segment's samples instead, if a cut would drop them all.
bool skip_segment(const Segment& segment, const DecodeContext& context) {
  if (segment.plain_samples == 0 || segment.latest > context.survey.latest) return false;
  const EventType& type = context.types.by_event[segment.event];
  const auto latest_ns = static_cast<int64_t>(segment.latest);
  TraceBuilder& trace = context.trace;
  if (!type.stands_alone || trace.wanted.has_any(static_cast<int64_t>(segment.earliest), latest_ns)) return false;
  trace.skip(trace.catalog[type.type].counted_name(), segment.plain_samples, latest_ns);
  return true;
}

// The second pass. Segments are taken in order of their earliest time, so the sorter holds only those that overlap.
void decode_segments(const DecodeContext& context) {
  struct Job {
    size_t index = 0;
    DecodedSegment decoded;
  };
  TraceBuilder& trace = context.trace;
  const std::vector<Segment>& segments = context.survey.segments;
  RecentFrames recent_frames(frame_cache_size(context.survey, trace));
  ToolPool<SegmentDecoder> decoders;
  Sequencer sequencer(trace);
  const PagedArray<Machine::LastUse>& last_uses = context.machine.last_uses();
  auto open_mapping = last_uses.begin();

  const auto decode = [&](Job& job) {
    job.decoded.rows = Chunk::create();
    job.decoded.unfinished.clear();
    job.decoded.dependencies.clear();
    decoders.use([&](SegmentDecoder& decoder) { decoder.decode(segments[job.index], job.decoded); }, context,
                 recent_frames);
  };
  const auto commit = [&](Job& job) {
    trace.emit(std::move(job.decoded.rows));
    sequencer.add(job.decoded.unfinished, job.decoded.dependencies);
    const size_t next = job.index + 1;
    if (next < segments.size()) trace.watermark(sequencer.advance(static_cast<int64_t>(segments[next].earliest)));
    const Moment undecoded = next < segments.size() ? segments[next].earliest : kNever;
    for (; open_mapping != last_uses.end() && open_mapping->moment < undecoded; ++open_mapping)
      trace.catalog.close_frames_of(open_mapping->mapping);
    Input& input = context.recording.input;
    input.set_progress(input.size() / segments.size() * next);
  };
  OrderedJobs<Job> jobs(trace.pool, trace.budget, decode, commit);
  for (size_t index = 0; index < segments.size(); ++index) {
    if (!trace.wanted.is_settled) jobs.drain();
    if (skip_segment(segments[index], context)) continue;
    Job& job = jobs.next();
    job.index = index;
    job.decoded.wanted = trace.wanted;
    jobs.submit();
  }
  jobs.drain();
  sequencer.finish();
}

void read_perf(Input& input, TraceBuilder& trace) {
  Recording recording(input, trace.budget);
  open_container(recording, trace);
  find_off_cpu_events(recording);

  TaskLog log(trace.budget);
  const Survey survey = survey_records(recording, log, trace);
  if (recording.events.all().empty()) throw InputError(input.place(16), "the recording describes no event");
  find_tracepoints(recording);
  name_events(recording);
  recording.cpu_count = std::min<uint32_t>(recording.cpu_count, Event::kNoCpu);
  describe_trace(recording, survey, trace.catalog.info);
  note_what_was_not_recorded(recording, survey, trace);

  const EventTypes types = define_event_types(recording, survey, trace);
  trace.binaries.finder().set_origin(input.name(), origin_of(recording, survey));
  const Machine machine(recording, log, trace);
  const Task preloading = preload_kernel_names(recording, survey, machine, trace);
  decode_segments({recording, survey, machine, types, trace});
}

Match sniff_perf(const Input& input, const FormatOptions&) {
  return (input.is_folder() ? is_perf_directory(input.name()) : has_perf_magic(input.head())) ? Match::kSure
                                                                                              : Match::kNo;
}

}  // namespace

ReaderFormat reader_format() {
  return {.name = "perf",
          .aliases = {"perf.data", "simpleperf"},
          .summary = "recordings of Linux perf and Android simpleperf",
          .sniff = sniff_perf,
          .read = read_perf};
}

}  // namespace traceconv::perf
