#include "readers/ctf/timeline.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "readers/common/linux/tracepoint.h"
#include "readers/ctf/loss_kinds.h"

namespace traceconv::ctf {

Timeline::Timeline(const std::vector<Stream>& streams, const Survey& survey, const std::string& recording,
                   TraceBuilder& trace)
    : streams_(streams),
      survey_(survey),
      trace_(trace),
      threads_(survey.facts, trace.catalog, trace.budget),
      function_names_(name_functions(survey.facts, recording, trace)),
      charge_(trace.budget, "open calls"),
      types_(survey.is_used.size()),
      cpus_(survey.cpu_count + 1),
      stream_lanes_(streams.size()) {
  for (size_t index = 0; index < streams.size(); ++index) {
    if (index == 0 || streams[index].trace != streams[index - 1].trace) add_types(*streams[index].trace);
  }
  for (const auto& [number, first] : survey.facts.first_switches) cpu(number).first_tid = first.second;
  trace.catalog.info.has_switches = survey.facts.has_switches;
}

void Timeline::add_types(const Trace& source) {
  TraceInfo& info = trace_.catalog.info;
  for (size_t event = 0; event < source.meanings.size(); ++event) {
    if (!survey_.is_used[source.first_class + event]) continue;
    RecordType type = source.meanings[event].record_type();
    const bool is_sample = source.meanings[event].kind == Meaning::kSample;
    type.is_main = is_sample && !std::exchange(info.has_main_samples, true);
    types_[source.first_class + event] = trace_.catalog.intern(type);
    if (is_sample) info.list_sample_type(types_[source.first_class + event]);
  }
}

TrackId Timeline::thread_of(const Meaning& meaning, const TaskFields& task, const Event& row, const char* fields) {
  const int64_t tid = task.tid.number(fields);
  if (!meaning.is_linux) return threads_.firmware_thread(tid);
  return threads_.linux_thread(tid, task.pid.number(fields, meaning.pid), row.time_ns, row.cpu);
}

TrackId Timeline::track_of(const Meaning& meaning, uint32_t stream, const Event& row, const char* fields) {
  if (meaning.own.tid) return thread_of(meaning, meaning.own, row, fields);
  Cpu& where = cpu(row.cpu);
  if (where.running == TrackId::kNone && where.first_tid != kUnknownId)
    where.running = threads_.linux_thread(where.first_tid, kUnknownId, row.time_ns, row.cpu);
  if (where.running != TrackId::kNone) return where.running;
  if (const int64_t pid = meaning.own.pid.number(fields, meaning.pid); pid != kUnknownId)
    return threads_.process_track(pid, row.time_ns);

  const bool is_of_cpu = row.cpu != Event::kNoCpu && !meaning.stream_name;
  TrackId& lane = is_of_cpu ? where.lane : stream_lanes_[stream];
  if (lane != TrackId::kNone) return lane;
  const std::string file = repair_utf8(streams_[stream].file.name);
  const std::string_view name = meaning.stream_name.bytes(fields);
  if (is_of_cpu) return lane = threads_.lane(fmt::format("CPU {}", row.cpu));
  return lane =
             threads_.lane(name.empty() ? std::string(base_name(file)) : fmt::format("{} ({})", name, base_name(file)));
}

void Timeline::add(uint32_t stream, const Decoded& event, const char* fields) {
  const Trace& source = *streams_[stream].trace;
  const Meaning& meaning = source.meanings[event.event];
  Event row{.time_ns = event.time_ns,
            .type = types_[source.first_class + event.event],
            .cpu = cpu_of(meaning, fields, event.cpu)};
  if (row.type == TypeId::kNone || (row.cpu != Event::kNoCpu && row.cpu >= survey_.cpu_count))
    throw MachineError(streams_[stream].file.path + ": the file changed while it was read");
  EventData data{.fields = {fields, event.fields_size}};
  if (meaning.kind != Meaning::kSwitch && meaning.kind != Meaning::kSwitchIn)
    row.track = track_of(meaning, stream, row, fields);
  switch (meaning.kind) {
    case Meaning::kSample:
      row.kind = Kind::kSample;
      row.flags = Event::kHasValue;
      row.value = meaning.period.number(fields, 1);
      break;
    case Meaning::kSwitch:
    case Meaning::kSwitchIn:
    case Meaning::kWakeup:
      describe_scheduling(meaning, fields, row);
      break;
    case Meaning::kFunctionEntry:
    case Meaning::kFunctionExit:
      describe_call(meaning, stream, fields, row, data);
      break;
    case Meaning::kHandlerEntry:
    case Meaning::kHandlerExit:
      describe_handler(meaning, row, data);
      break;
    default:
      break;
  }
  if (meaning.callchain || meaning.kind == Meaning::kSample) add_stack(meaning, fields, data);
  trace_.add(row, data);
}

void Timeline::describe_scheduling(const Meaning& meaning, const char* fields, Event& row) {
  const auto task = [&](const TaskFields& of) {
    const int64_t priority = of.priority ? saturating_add(of.priority.number(fields), meaning.priority_base) : 0;
    return SchedTask{.priority = sched_priority(priority)};
  };
  const TrackId subject = thread_of(meaning, meaning.subject, row, fields);
  if (meaning.kind == Meaning::kWakeup) {
    row.kind = Kind::kWakeup;
    const int64_t target = std::clamp<int64_t>(meaning.target_cpu.number(fields), 0, kMaxCpus);
    row.value = SchedWakeup{task(meaning.subject), static_cast<uint16_t>(target)}.value(subject);
    return;
  }
  row.kind = Kind::kSwitch;
  Cpu& where = cpu(row.cpu);
  where.first_tid = kUnknownId;
  if (meaning.kind == Meaning::kSwitch) {
    row.track = subject;
    where.running = thread_of(meaning, meaning.next, row, fields);
    row.value =
        SchedSwitch{task(meaning.subject), task(meaning.next), meaning.states(meaning.state.number(fields))}.value(
            where.running);
  } else {
    const bool prev_known = where.running != TrackId::kNone && where.running != subject;
    row.track = prev_known ? where.running : subject;
    row.value = std::bit_cast<uint64_t>(Switch{.next = subject, .prev_known = prev_known});
    where.running = subject;
  }
}

void Timeline::describe_handler(const Meaning& meaning, Event& row, EventData& data) {
  uint32_t& open = cpu(row.cpu).open_handlers;
  TrackId& lane = cpu(row.cpu).interrupt_lane;
  if (lane == TrackId::kNone)
    lane = threads_.lane(row.cpu == Event::kNoCpu ? "Interrupts" : fmt::format("Interrupts on CPU {}", row.cpu));
  row.track = lane;
  if (meaning.kind == Meaning::kHandlerEntry) {
    ++open;
    row.kind = Kind::kBegin;
    data.name = "ISR";
  } else if (open != 0) {
    --open;
    row.kind = Kind::kEnd;
  } else {
    trace_.losses.add(kEntryMissing);
  }
}

void Timeline::describe_call(const Meaning& meaning, uint32_t stream, const char* fields, Event& row, EventData& data) {
  if (trace_.catalog[row.track].kind != TrackKind::kThread) return trace_.losses.add(kCallWithoutThread);
  Calls& calls = calls_[row.track];
  calls.stream = stream;
  const auto address = static_cast<uint64_t>(meaning.address.number(fields));
  if (meaning.kind == Meaning::kFunctionEntry) {
    charge_.add(2 * sizeof(address));
    calls.open.push_back(address);
    row.kind = Kind::kBegin;
    const auto name = function_names_.find({meaning.own.pid.number(fields, meaning.pid), address});
    if (name != function_names_.end()) data.name = name->second;
    return;
  }
  // A longjmp leaves calls without exits.
  constexpr size_t kSearchDepth = 1024;
  const auto outermost = calls.open.rbegin() + static_cast<ptrdiff_t>(std::min(calls.open.size(), kSearchDepth));
  const auto entry = meaning.address ? std::find(calls.open.rbegin(), outermost, address) : calls.open.rbegin();
  if (entry == outermost) return trace_.losses.add(kEntryMissing);
  end_calls(row.track, calls, calls.open.rend() - entry, row.time_ns);
  calls.open.pop_back();
  charge_.add(-2 * static_cast<int64_t>(sizeof(address)));
  row.kind = Kind::kEnd;
}

// Until `depth` are open.
void Timeline::end_calls(TrackId thread, Calls& calls, size_t depth, int64_t time_ns) {
  if (calls.open.size() == depth) return;
  trace_.losses.add(kExitMissing, calls.open.size() - depth);
  const TypeId type = trace_.catalog.intern(tracepoint_type("ctf", "exit_missing"));
  Buffer args;
  add_arg(args, "exit_missing").boolean(true);
  for (; calls.open.size() > depth; calls.open.pop_back()) {
    charge_.add(-2 * static_cast<int64_t>(sizeof(uint64_t)));
    trace_.add({.time_ns = time_ns, .type = type, .track = thread, .kind = Kind::kEnd, .flags = Event::kDerived},
               {.attributes = args.view()});
  }
}

// perf's conversion keeps no mappings, so the frames are addresses.
void Timeline::add_stack(const Meaning& meaning, const char* fields, EventData& data) {
  constexpr uint64_t kFirstContextMark = 0 - uint64_t{4095};
  stack_.clear();
  const std::string_view chain = meaning.callchain.bytes(fields, sizeof(uint64_t));
  for (size_t at = 0; at < chain.size(); at += sizeof(uint64_t)) {
    const auto address = load<uint64_t>(&chain[at]);
    if (address < kFirstContextMark)
      stack_.push_back(trace_.catalog.intern_frame(MappingId::kNone, address, !stack_.empty()));
  }
  if (stack_.empty() && meaning.kind == Meaning::kSample)
    stack_.push_back(trace_.catalog.intern_frame(MappingId::kNone, meaning.address.number(fields), false));
  data.stack = stack_;
}

// After a gap, nothing says who runs on its CPU, or which entry an exit belongs to.
void Timeline::add(const Gap& gap) {
  for (auto entry = calls_.begin(); entry != calls_.end();) {
    if (entry->second.stream == gap.stream) end_calls(entry->first, entry->second, 0, gap.time_ns);
    entry = entry->second.open.empty() ? calls_.erase(entry) : std::next(entry);
  }
  if (streams_[gap.stream].trace->plan.setting("domain") != "ust") {
    cpu(gap.cpu).running = TrackId::kNone;
    cpu(gap.cpu).first_tid = kUnknownId;
  }
  Buffer args;
  add_arg(args, "stream").string(repair_utf8(base_name(streams_[gap.stream].file.name)));
  if (gap.events) add_arg(args, "events").unsigned_integer(*gap.events);
  trace_.add({.time_ns = gap.time_ns,
              .type = trace_.catalog.intern(tracepoint_type("ctf", "events_lost")),
              .track = trace_.threads.global_track(),
              .cpu = gap.cpu,
              .flags = Event::kDerived},
             {.attributes = args.view()});
}

}  // namespace traceconv::ctf
