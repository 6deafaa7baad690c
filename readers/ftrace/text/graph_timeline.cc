#include "readers/ftrace/text/graph_timeline.h"

#include <algorithm>
#include <string>

namespace traceconv::ftrace {

GraphTimeline::Cpu& GraphTimeline::cpu_state(uint16_t cpu) {
  if (cpu >= cpus_.size()) cpus_.resize(cpu + size_t{1});
  return cpus_[cpu];
}

TrackId GraphTimeline::track_on(uint16_t cpu) {
  Cpu& state = cpu_state(cpu);
  if (state.track == TrackId::kNone) {
    state.track = trace_.catalog.add(Track{.kind = TrackKind::kLane, .name = "CPU " + std::to_string(cpu)});
  }
  return state.track;
}

// The first switch on a CPU reveals whose calls came before it.
void GraphTimeline::switch_task(const TextLine& line) {
  const int32_t prev = tasks_.life(line.sched.prev.tid);
  const int32_t next = tasks_.life(line.sched.next.tid);
  Cpu& state = cpu_state(line.header.cpu);
  if (!state.knows_task && state.track != TrackId::kNone) tasks_.adopt(prev, line.header.cpu, state.track);
  tasks_.note_name(prev, line.sched.prev.name, Tasks::kFromTable);
  tasks_.note_name(next, line.sched.next.name, Tasks::kFromTable);
  state.track = tasks_.track(next, line.header.cpu);
  state.knows_task = true;
}

int64_t GraphTimeline::time_of(const TextLine& line, TrackId track) {
  using Form = TextLine::Form;
  const std::optional<int64_t> printed_ns = line.header.time_ns;
  const bool is_call = line.form >= Form::kGraphEntry && line.form <= Form::kGraphExit;
  if (printed_ns && !is_call) return *printed_ns;

  Cpu& cpu = cpu_state(line.header.cpu);
  Thread& thread = threads_[track];
  int64_t time_ns = std::max(printed_ns.value_or(cpu.now_ns), thread.busy_until_ns);
  if (line.form == Form::kGraphEntry && !printed_ns) {
    thread.entered_ns.push_back(time_ns);
    charge_.add(2 * sizeof(int64_t));
  } else if (line.form == Form::kGraphExit && !thread.entered_ns.empty()) {
    time_ns = std::max(time_ns, saturating_add(thread.entered_ns.back(), line.number.value_or(0)));
    thread.entered_ns.pop_back();
    charge_.add(-2 * int64_t{sizeof(int64_t)});
  }
  thread.busy_until_ns = saturating_add(time_ns, line.form == Form::kGraphLeaf ? line.number.value_or(0) : 0);
  cpu.now_ns = thread.busy_until_ns;
  return time_ns;
}

}  // namespace traceconv::ftrace
