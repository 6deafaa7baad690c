#include "readers/ctf/format.h"

#include <algorithm>
#include <deque>

#include "converter/analysis/kernel/syscall_names.h"
#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "readers/ctf/loss_kinds.h"
#include "readers/ctf/merge.h"

namespace traceconv::ctf {
namespace {

Plan plan_of(const TraceFile& metadata) {
  if (metadata.size > kMaxMetadataSize) throw MetadataError{"it is larger than 16 MiB"};
  Buffer bytes;
  metadata.read_at(0, bytes, metadata.size);
  return compile(parse_metadata(bytes.view()));
}

// The first trace speaks for all: LTTng's kernel trace comes before those of user space.
void describe_machine(const Plan& plan, TraceInfo& info) {
  const ClockClass& clock = plan.streams.begin()->second.clock;
  const int64_t offset_ns = clock.to_ns(0);
  info.clocks = {{offset_ns == 0 ? Clock::kMonotonic : Clock::kRealtime, 0}};
  if (offset_ns != 0 && plan.setting("tracer_name").starts_with("lttng"))
    info.clocks.push_back({Clock::kMonotonic, saturating_sub(0, offset_ns)});
  info.is_on_sched_clock = offset_ns == 0 && plan.setting("tracer_name") == "perf";
  info.hostname = plan.setting(plan.environment.contains("host") ? "host" : "hostname");
  if (plan.setting("architecture_bit_width") == "32") info.pointer_size = 4;
  Buffer attributes;
  for (const auto& [key, value] : plan.environment)
    add_attribute(attributes, AttributeKind::kProperty, key == "machine" ? std::string(kArchitecture) : "ctf." + key)
        .string(value);
  info.attributes = attributes.view();
}

void read_ctf(Input& input, TraceBuilder& trace) {
  MemoryCharge charge(trace.budget, "declarations of events");
  std::deque<Trace> traces;
  std::vector<Stream> streams;
  std::optional<InputError> bad_metadata;
  uint32_t class_count = 0;
  for (TraceFiles& files : find_traces(input)) {
    try {
      traces.push_back({plan_of(files.metadata), {}, class_count});
    } catch (const MetadataError& error) {
      if (!bad_metadata) bad_metadata.emplace(files.metadata.path, error.cause);
      trace.losses.add(kBadMetadata, input.place(0), 1, printable(files.metadata.name) + ": " + error.cause);
      continue;
    }
    Trace& added = traces.back();
    charge.add(static_cast<int64_t>(added.plan.memory + added.plan.events.size() * sizeof(Meaning)));
    added.meanings = interpret(added.plan);
    class_count += static_cast<uint32_t>(added.meanings.size());
    for (TraceFile& file : files.streams) streams.push_back({std::move(file), &added});
  }

  const Survey survey = survey_streams(streams, class_count, trace);
  if (survey.pieces.empty()) {
    if (bad_metadata) throw InputError(*bad_metadata);
    if (survey.first_fault) throw InputError(*survey.first_fault);
  }
  TraceInfo& info = trace.catalog.info;
  describe_machine(traces.front().plan, info);
  info.cpu_count = survey.cpu_count;
  for (const Gap& gap : survey.gaps) info.lost_events += gap.events.value_or(0);

  trace.frames_have_names = true;
  Timeline timeline(streams, survey, input.name(), trace);
  merge_pieces(streams, survey, timeline, trace);
}

// A single file is claimed so that `read` can say what is missing. In an archive, the metadata stands for its folder.
Match sniff_ctf(const Input& input, const FormatOptions&) {
  if (input.is_folder()) return match_folder(input.name());
  if (is_metadata(input.head())) return Match::kSure;
  return starts_with_packet_magic(input.head()) ? Match::kLikely : Match::kNo;
}

}  // namespace

ReaderFormat reader_format() {
  return {
      .name = "ctf",
      .aliases = {"lttng"},
      .summary = "Common Trace Format 1.8 and 2, from LTTng, barectf, Zephyr, DPDK and perf: a folder or an archive",
      .sniff = sniff_ctf,
      .read = read_ctf};
}

}  // namespace traceconv::ctf
