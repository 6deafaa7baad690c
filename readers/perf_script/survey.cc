#include "readers/perf_script/survey.h"

#include <algorithm>

#include "converter/ir/chunk.h"

namespace traceconv::perf_script {

void Survey::add(ParsedBlock& block) {
  description.add_comments(block.comments);
  lost_events += block.lost_events;
  if (first_fault.empty()) first_fault = block.first_fault;
  packed_.clear();
  int64_t earliest = kInt64Max;
  const char* data = block.data.data();
  for (ParsedRow& parsed : block.rows) {
    Row& row = parsed.row;
    if (row.form > RowForm::kSwitchRecord) {
      tasks.apply_side_record(parsed, block.names[parsed.task.name]);
      continue;
    }
    add_tasks(parsed, block.names);
    if (row.form == RowForm::kSample) {
      row.event = events.index_of_name(block.names[row.event]);
      events.count(row);
    }
    if (row.form == RowForm::kSchedSwitch) follow_switch(parsed);
    has_switch_records = has_switch_records || row.form == RowForm::kSwitchRecord;
    has_times = has_times || row.has_time;
    if (row.cpu != Event::kNoCpu) cpu_count = std::max<uint32_t>(cpu_count, row.cpu + 1);
    if (row.time_ns != kInt64Max) latest_ns = std::max(latest_ns, row.time_ns);
    earliest = std::min(earliest, row.time_ns);

    const size_t size = Chunk::padded_size(row.depth * sizeof(FrameId) + row.fields_size);
    packed_.put(row);
    packed_.append({data, size});
    data += size;
  }
  if (packed_.empty()) return;
  blocks.add(packed_.view());
  earliest_ns.push_back(earliest);
}

void Survey::add_tasks(ParsedRow& parsed, const StringIndex& names) {
  Row& row = parsed.row;
  const TaskName& leaving = parsed.leaving;
  // A header has no tid for a task that is exiting, or that is outside the recorder's pid namespace.
  const bool is_by_payload =
      row.form == RowForm::kSchedSwitch && parsed.task.tid <= 0 && leaving.tid != parsed.task.tid;
  if (is_by_payload) {
    row.thread = tasks.other(leaving, names[leaving.name]);
  } else {
    row.thread = tasks.own(parsed.task, names[parsed.task.name], row.form == RowForm::kSample);
    if (row.form == RowForm::kSchedSwitch && leaving.tid != parsed.task.tid)
      tasks.add_alias(tasks.other(leaving, names[leaving.name]), row.thread);
  }
  row.other_thread = tasks.other(parsed.other, names[parsed.other.name]);
}

void Survey::follow_switch(const ParsedRow& parsed) {
  has_sched_switches = true;
  const size_t cpu = parsed.row.cpu == Event::kNoCpu ? 0 : parsed.row.cpu;
  if (cpu >= entered_.size()) entered_.resize(cpu + 1, kNoId);
  const int32_t entered = std::exchange(entered_[cpu], parsed.other.tid);
  if (entered != kNoId) ++(entered == parsed.leaving.tid ? matched_switches_ : unmatched_switches_);
}

}  // namespace traceconv::perf_script
