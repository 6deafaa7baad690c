// The text of `perf script`. Workers parse it once; its rows then wait until the survey of the whole text is done.
#include "readers/perf_script/format.h"

#include <algorithm>

#include "readers/perf_script/loss_kinds.h"
#include "readers/perf_script/perfcollect.h"
#include "readers/perf_script/record_parser.h"
#include "readers/perf_script/sniff.h"
#include "readers/perf_script/survey.h"
#include "readers/perf_script/timeline.h"

namespace traceconv::perf_script {
namespace {

void survey_text(Input& input, TraceBuilder& trace, Survey& survey) {
  struct Job {
    RecordBlock text;
    ParsedBlock parsed;
  };
  const std::set<int64_t> pids = trace.options.symbols.enabled ? mapped_pids(input) : std::set<int64_t>();
  std::vector<std::unique_ptr<RecordParser>> parsers(trace.pool.threads());
  const auto parse = [&](Job& job) {
    std::unique_ptr<RecordParser>& parser = parsers[WorkerPool::thread_index()];
    if (parser == nullptr) parser = std::make_unique<RecordParser>(input, trace, pids);
    parser->parse(job.text, job.parsed);
  };
  const auto commit = [&](Job& job) {
    survey.add(job.parsed);
    trace.emit(Chunk::create());  // Shows progress, and lets the user cancel.
  };
  const std::unique_ptr<ByteSource> text = open_text(input);
  OrderedJobs<Job> jobs(trace.pool, trace.budget, parse, commit, Pace::kAhead);
  for (RecordBlocks blocks(*text); !blocks.has_ended(); jobs.submit()) blocks.next(jobs.next().text);
  jobs.drain();
}

// What to add to the text's times to put them on the clock of the LTTng trace that has been read.
int64_t shift_to_lttng(const Survey& survey, TraceBuilder& trace) {
  const std::optional<Clock> clock = survey.description.clock();
  const std::optional<int64_t> known_ns = clock ? trace.catalog.info.offset_to(*clock) : std::nullopt;
  if (!known_ns) trace.losses.add(kClockAssumed);
  return saturating_sub(0, known_ns.value_or(trace.catalog.info.offset_to(Clock::kMonotonic).value_or(0)));
}

void describe_trace(const Survey& survey, bool has_lttng, TraceBuilder& trace) {
  TraceInfo& info = trace.catalog.info;
  survey.description.describe(info);
  info.cpu_count = std::max(info.cpu_count, survey.cpu_count);
  info.lost_events += survey.lost_events;
  const bool sees_returns = survey.has_switch_records || survey.sees_every_switch();
  info.has_switches = info.has_switches || sees_returns;
  if (survey.has_sched_switches && !sees_returns) trace.losses.add(kNoSwitchIns);
  if (survey.has_times || survey.blocks.size() == 0) return;
  trace.losses.add(kNoTimes);
  info.is_profile = !has_lttng;
}

void read_script(Input& input, TraceBuilder& trace) {
  const FrameId first_frame{trace.catalog.frame_limit()};
  Survey survey(trace);
  survey_text(input, trace, survey);
  if (trace.options.symbols.enabled) name_from_maps(input, first_frame, trace);

  const TrackId first_track{trace.catalog.track_limit()};
  const bool has_lttng = read_lttng_part(input, trace);
  if (!has_lttng && survey.blocks.size() == 0 && !survey.first_fault.empty())
    throw InputError(input.name(), survey.first_fault);
  const int64_t shift_ns = has_lttng ? shift_to_lttng(survey, trace) : 0;

  describe_trace(survey, has_lttng, trace);
  survey.events.define(trace);
  survey.tasks.add_to_catalog(trace, first_track, shift_ns);
  trace.frames_have_names = true;
  emit_rows(survey, shift_ns, trace);
}

}  // namespace

ReaderFormat reader_format() {
  return {.name = "perf-script",
          .aliases = {"perfcollect"},
          .summary = "the text of `perf script` and of simpleperf's report_sample.py, and perfcollect's .trace.zip",
          .sniff = sniff_script,
          .read = read_script};
}

}  // namespace traceconv::perf_script
