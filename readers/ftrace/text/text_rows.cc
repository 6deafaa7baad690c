#include "readers/ftrace/text/text_rows.h"

#include <algorithm>
#include <array>

#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"
#include "readers/common/linux/scan.h"
#include "readers/ftrace/loss_kinds.h"

namespace traceconv::ftrace {

bool TextRows::add(const TextLine& line, std::string_view fields, Place place) {
  using Form = TextLine::Form;
  if (line.form == Form::kFrame) {
    // One frame more than the limit makes the chunk count the cut.
    if (open_stack_ && line.frame != FrameId::kNone && stack_.size() <= kMaxStackDepth) stack_.push_back(line.frame);
    return open_stack_.has_value();
  }
  close_stack();
  if (chunk_->full()) turn_chunk();
  if (line.is_event()) add_event(line, fields);
  if (line.form == Form::kComment) read_comment(line.text);
  if (line.form == Form::kGraphSwitch) graph_.switch_task(line);
  if (line.form == Form::kGap) {
    close_gap();
    gap_.emplace(Gap{.cpu = line.header.cpu, .events = line.number}, place);
  }
  return line.form != Form::kUnknown;
}

void TextRows::add_event(const TextLine& line, std::string_view fields) {
  using Form = TextLine::Form;
  const LineHeader& header = line.header;
  if (header.cpu >= cpus_.size()) cpus_.resize(header.cpu + size_t{1});
  Event row{.type = line.type, .track = track_of(header), .cpu = header.cpu};
  row.time_ns = last_time_ns_ = graph_.time_of(line, row.track);
  invents_times_ |= !header.time_ns;
  counts_ticks_ |= header.counts_ticks;
  close_gap();

  const bool is_stack = line.form >= Form::kKernelStack;
  if (is_stack && fields.empty() && join_stack(line)) return;
  const std::array calls{line.frame, line.caller};
  EventData data{.fields = fields};
  attributes_.clear();
  if (line.form >= Form::kSwitch && line.form <= Form::kRename) {
    shape_sched(line, row);
  } else if (line.form == Form::kMarker) {
    data.name = shape_marker(line, row);
  } else if (line.form == Form::kFunction && line.frame != FrameId::kNone) {
    data.stack = std::span(calls).first(line.caller != FrameId::kNone ? 2 : 1);
  } else if (line.form >= Form::kGraphEntry && line.form <= Form::kGraphExit) {
    has_calls_ = true;
    data.name = line.text;
    row.kind =
        line.form == Form::kGraphEntry ? Kind::kBegin : (line.form == Form::kGraphExit ? Kind::kEnd : Kind::kComplete);
    if (row.kind == Kind::kComplete) row.value = line.number.value_or(0);
  }
  if (!header.instance.empty()) add_arg(attributes_, "instance").string(header.instance);
  data.attributes = attributes_.view();

  Cpu& cpu = cpus_[header.cpu];
  cpu.chunk_number = chunk_number_;
  cpu.row = chunk_->events.size();
  cpu.tid = header.tid;
  cpu.form = line.form;
  const Event& added = chunk_->add(row, data);
  if (line.form == Form::kRecord && !machine_.has_enough()) guess_machine(added);
  if (is_stack) {
    open_stack_ = {chunk_.get(), cpu.row};
    stack_.assign(line.frame != FrameId::kNone ? 1 : 0, line.frame);
  }
}

TrackId TextRows::track_of(const LineHeader& header) {
  if (!header.tid) return graph_.track_on(header.cpu);
  const int32_t tid = tasks_.life(*header.tid);
  tasks_.note_tgid(tid, tasks_.life(header.tgid));
  tasks_.note_name(tid, header.task, Tasks::kFromTable);
  return tasks_.track(tid, header.cpu);
}

TrackId TextRows::track_of(const SchedTask& task, const Event& row) {
  const int32_t tid = tasks_.life(task.tid);
  tasks_.note_name(tid, task.name, row.time_ns);
  return tasks_.track(tid, row.cpu);
}

void TextRows::shape_sched(const TextLine& line, Event& row) {
  using Form = TextLine::Form;
  const auto is_first = [&line](std::optional<std::string>& first) {
    if (!first) first = line.header.instance;
    return *first == line.header.instance;
  };
  const SchedTask& other = line.sched.next;
  if (line.form == Form::kNewTask && tasks_.is_used(tasks_.life(other.tid)))
    tasks_.add_life(static_cast<int32_t>(other.tid), row.time_ns);
  if (line.form == Form::kSwitch && is_first(cpus_[row.cpu].switch_instance)) {
    row.kind = Kind::kSwitch;
    row.track = track_of(line.sched.prev, row);
    row.value = line.sched.value(track_of(other, row));
  } else if (line.form == Form::kWakeup && is_first(cpus_[row.cpu].wakeup_instance)) {
    row.kind = Kind::kWakeup;
    row.value = SchedWakeup{other, static_cast<uint16_t>(line.number.value_or(0))}.value(track_of(other, row));
  } else {
    tasks_.note_name(tasks_.life(other.tid), other.name, row.time_ns);
  }
  if (line.form == Form::kNewTask && (line.number.value_or(0) & kCloneThread) != 0) {
    tasks_.note_sibling(tasks_.life(other.tid), tasks_.life(line.header.tid.value_or(0)));
  }
}

std::string_view TextRows::shape_marker(const TextLine& line, Event& row) {
  Marker marker = parse_marker(line.text);
  if (marker.names_writers_process() && line.header.tid) {
    tasks_.note_tgid(tasks_.life(*line.header.tid), tasks_.life(*marker.tgid));
    row.track = tasks_.track(tasks_.life(*line.header.tid), row.cpu);
  }
  marker.fill(row, attributes_);
  if (marker.tgid) marker.tgid = tasks_.life(*marker.tgid);
  if (marker.needs_track()) tasks_.note_process(marker.tgid.value_or(0));
  row.track = marker.is_slice() ? tasks_.marker_track(row.track, has_calls_) : markers_.track_of(marker, row.track);
  return marker.name;
}

// Text does not name its machine, which says what the numbers of system calls mean.
void TextRows::guess_machine(const Event& record) {
  const KernelRecord& kind = kernel_records_.of(record.type);
  if (kind.family != KernelRecord::Family::kNumberedCall || !kind.is_entry) return;
  if (const std::optional<NumberedCall> call = NumberedCall::of(record, trace_.catalog[record.type]))
    machine_.add(*call);
}

// A kernel stack follows its event on the same CPU, and a user stack follows either.
bool TextRows::join_stack(const TextLine& line) {
  Cpu& cpu = cpus_[line.header.cpu];
  if (cpu.form >= line.form || cpu.tid != line.header.tid || cpu.chunk_number + 1 < chunk_number_) return false;
  cpu.form = line.form;
  open_stack_ = {cpu.chunk_number == chunk_number_ ? chunk_.get() : held_.get(), cpu.row};
  const std::span<const FrameId> kernel_part = open_stack_->chunk->events[cpu.row].stack();
  stack_.clear();
  if (line.form == TextLine::Form::kUserStack) stack_.assign(kernel_part.begin(), kernel_part.end());
  if (line.frame != FrameId::kNone) stack_.push_back(line.frame);
  trace_.count(trace_.catalog[line.type].source_name, 1);
  return true;
}

void TextRows::close_stack() {
  if (!open_stack_) return;
  replace_stack(*open_stack_->chunk, open_stack_->row, stack_);
  open_stack_.reset();
}

void TextRows::close_gap() {
  if (!gap_) return;
  Gap& gap = gap_->first;
  gap.time_ns = last_time_ns_;
  add_gap(gap, trace_.threads.global_track(), gap_->second, trace_, *chunk_);
  trace_.catalog.info.lost_events += gap.events.value_or(0);
  if (gap.cpu < cpus_.size()) cpus_[gap.cpu].form = TextLine::Form::kUserStack;
  gap_.reset();
}

// "# entries-in-buffer/entries-written: 69657/223807   #P:2", or "cpus=2".
void TextRows::read_comment(std::string_view text) {
  std::string_view cpus = text.starts_with("cpus=") ? scan::after(text, "=") : scan::after(text, "#P:");
  const uint32_t cpu_count = std::min(scan::take_number<uint32_t>(cpus).value_or(0), kMaxCpus);
  if (cpu_count > cpus_.size()) cpus_.resize(cpu_count);

  std::string_view entries = scan::after(text, "entries-written: ");
  const uint64_t kept = scan::number<uint64_t>(scan::take_until(entries, '/')).value_or(UINT64_MAX);
  const uint64_t written = scan::take_number<uint64_t>(entries).value_or(0);
  if (written > kept) trace_.losses.add(kOverwritten, written - kept);
}

void TextRows::turn_chunk() {
  if (held_ != nullptr) trace_.emit(std::move(held_));
  held_ = std::exchange(chunk_, Chunk::create());
  ++chunk_number_;
}

void TextRows::finish() {
  close_stack();
  close_gap();
  TraceInfo& info = trace_.catalog.info;
  info.cpu_count = std::max(info.cpu_count, static_cast<uint32_t>(cpus_.size()));
  if (!machine_.machine().empty() && !find_property(info.attributes, kArchitecture))
    set_property(info.attributes, kArchitecture, machine_.machine());
  if (invents_times_) trace_.losses.add(kInventedTimes);
  if (counts_ticks_) trace_.losses.add(kClockTicks);
  tasks_.settle();
  if (held_ != nullptr) trace_.emit(std::move(held_));
  trace_.emit(std::move(chunk_));
}

}  // namespace traceconv::ftrace
