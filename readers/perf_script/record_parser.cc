#include "readers/perf_script/record_parser.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/text/text.h"
#include "converter/ir/chunk.h"
#include "converter/ir/conventions.h"
#include "readers/perf_script/event_types.h"
#include "readers/perf_script/lines/words.h"
#include "readers/perf_script/loss_kinds.h"
#include "readers/perf_script/side_records.h"

namespace traceconv::perf_script {
namespace {

// They land in the text through 2>&1.
bool is_perf_message(std::string_view line) {
  constexpr std::string_view kStarts[] = {"Warning:",        "Processed ",        "Check IO/CPU overload",
                                          "Failed to open ", "no symbols found ", "'trace' not valid for "};
  return std::ranges::any_of(kStarts, [line](std::string_view start) { return line.starts_with(start); }) ||
         line.ends_with(" out of order events recorded.");
}

// Source code; simpleperf's tracepoint fields; and the columns that perf prints after a stack, such as registers.
bool is_detail(std::string_view line) {
  return line.starts_with('|') || line.starts_with("\t\t") || line.starts_with("\ttracing data:") ||
         line.starts_with(' ');
}

TaskName task_of(const SchedTask& task, StringIndex& names) {
  return {kNoId, static_cast<int32_t>(std::clamp<int64_t>(task.tid, -1, INT32_MAX)), names.add(task.name).index};
}

}  // namespace

void RecordParser::parse(const RecordBlock& block, ParsedBlock& to) {
  to.rows.clear();
  to.data.clear();
  to.names.clear();
  to.names.add("");
  to.comments.clear();
  to.lost_events = 0;
  to.first_fault.clear();
  to_ = &to;
  columns_ = block.columns;
  at_.line = block.first_line;
  is_after_side_record_ = is_stack_broken_ = false;
  parse_lines(block.carried.view(), block.carried_offset);
  parse_lines(block.text, block.text_offset);
  block.is_last ? close_last_record() : close_record();
}

void RecordParser::parse_lines(std::string_view text, uint64_t offset) {
  for (std::string_view rest = text; !rest.empty(); ++at_.line) {
    at_.offset = offset + (text.size() - rest.size());
    const std::string_view line = take_line(rest);
    if (line.size() > kLongestLine) [[unlikely]] {
      refuse(at_, "is longer than 1 MiB");
    } else if (rest.empty() && !text.ends_with('\n') && !text.ends_with('\r')) [[unlikely]] {
      parse_unended_line(line);
    } else if (!(has_stack_ && line.starts_with('\t') && stack_.add(line))) {
      parse_line(without_byte_order_mark(line));
    }
  }
}

void RecordParser::parse_line(std::string_view line) {
  if (without_trailing_blanks(line).empty()) {
    is_stack_broken_ = false;
    return close_record();
  }
  if (line.find('\0') != scan::kNotFound) return refuse(at_, "has zero bytes");
  if (is_comment(line)) {
    close_record();
    to_->comments.append(line).push_back('\n');
    return;
  }
  // Without a time, a frame could pass for a header.
  const bool is_timed = columns_.anchor == Columns::Anchor::kTime;
  if (line.starts_with('\t') || (!is_timed && is_blank(line.front()))) {
    if (add_stack_line(line)) return;
    if (line.starts_with('\t') || has_stack_) return skip_line(line);
  }
  const std::optional<HeaderLine> header =
      is_timed || !is_perf_message(line) ? parse_header(line, columns_) : std::nullopt;
  if (!header) {
    if (!is_blank(line.front()) || !add_stack_line(line)) skip_line(line);
    return;
  }
  close_record();
  is_after_side_record_ = header->is_side_record();
  if (!is_after_side_record_) {
    is_header_padded_ = line.starts_with(' ') && !header->comm.empty();
    open_record(*header);
  } else if (!add_side_record(header->payload, start_row(*header), place(at_), workspace_, *to_)) {
    refuse(at_, "is a damaged PERF_RECORD line");
  }
}

// Only its module shows that a line is whole.
void RecordParser::parse_unended_line(std::string_view line) {
  const std::string_view text = without_trailing_blanks(line);
  const bool ends_in_module = text.ends_with(')') && (scan::contains(text, " (/") || scan::contains(text, " (["));
  is_last_line_open_ = ends_in_module;
  if (ends_in_module || line.starts_with('#') || (text.empty() && !header_)) return parse_line(line);
  if (!has_stack_ && is_header_padded_) close_record();
  workspace_.losses.add(kCutShort, place(header_ ? header_at_ : at_));
  if (to_->first_fault.empty()) to_->first_fault = fmt::format("line {} is cut short", at_.line);
  header_.reset();
  has_stack_ = false;
}

bool RecordParser::add_stack_line(std::string_view line) {
  const bool is_tabbed = line.starts_with('\t');
  if (const std::optional<SourceLine> source = header_ && !is_tabbed ? parse_source_line(line) : std::nullopt)
    return stack_.set_source(*source);
  if (has_stack_) return stack_.add(line);
  if (!is_tabbed && (!header_ || is_header_padded_ || !payload_.frame.empty())) return false;
  const bool may_lack_header = columns_.anchor == Columns::Anchor::kNone && !columns_.has_tid && !is_stack_broken_;
  if ((!header_ && !may_lack_header) || !parse_frame_line(line)) return false;
  if (!header_) open_record({});
  // What looked like a frame in the header was another column, such as `addr`.
  payload_ = {trim(header_->payload), {}, {}};
  stack_.start(header_->pid != kNoId ? header_->pid : header_->tid);
  has_stack_ = true;
  return stack_.add(line);
}

void RecordParser::skip_line(std::string_view line) {
  if (is_perf_message(line)) return workspace_.losses.add(kPerfMessage, place(at_));
  const bool is_in_record = (header_ && (has_stack_ || !line.starts_with(' '))) || is_after_side_record_;
  if (is_in_record && is_detail(line)) return workspace_.losses.add(kDetailLine, place(at_));
  refuse(at_, line.starts_with('\t') && parse_frame_line(line) ? "is a frame outside any record"
                                                               : "is neither the start of a record nor a frame");
}

// A stack with a bad line in it would be a wrong one, so its record goes too.
void RecordParser::refuse(Position first, std::string_view why) {
  const std::string cause = fmt::format("line {} {}", first.line, why);
  uint64_t lines = 1;
  if (header_ && !is_header_padded_ && (has_stack_ || payload_.frame.empty())) {
    lines += first.line - header_at_.line;
    header_.reset();
  }
  close_record();
  is_stack_broken_ = true;
  workspace_.losses.add(kBadLine, place(first), lines, cause);
  if (to_->first_fault.empty()) to_->first_fault = cause;
}

void RecordParser::open_record(const HeaderLine& header) {
  header_ = header;
  header_at_ = at_;
  if (header.event != event_) {
    event_ = header.event;
    tracepoint_ = tracepoint_named(event_);
  }
  payload_ = split_payload(header.payload, tracepoint_.has_value());
  stack_.start(header.pid != kNoId ? header.pid : header.tid);
  if (!payload_.frame.empty() && !stack_.add(payload_.frame)) payload_ = {trim(header.payload), {}, {}};
}

ParsedRow RecordParser::start_row(const HeaderLine& header) {
  ParsedRow parsed;
  parsed.row = {.time_ns = header.time_ns.value_or(0),
                .period = std::min<uint64_t>(header.period.value_or(0), kInt64Max),
                .cpu = header.cpu.value_or(Event::kNoCpu),
                .has_period = header.period.has_value(),
                .has_time = header.time_ns.has_value()};
  // perf calls a thread whose name it does not know ":123".
  const bool is_unnamed = header.comm.starts_with(':') && scan::number<int32_t>(header.comm.substr(1)) == header.tid;
  parsed.task = {header.pid, header.tid, is_unnamed ? 0 : to_->names.add(header.comm).index};
  return parsed;
}

void RecordParser::close_record() {
  has_stack_ = false;
  if (!header_) return;
  ParsedRow parsed = start_row(*header_);
  const std::span<const FrameId> stack = stack_.finish();
  if (stack_.has_bad_text() || !is_utf8(header_->comm)) workspace_.losses.add(kBadText, place(header_at_));
  Buffer& data = to_->data;
  data.append(bytes_of(stack));
  const size_t fields_start = data.size();
  if (tracepoint_) {
    add_tracepoint_fields(utf8(payload_.before), parsed);
  } else {
    parsed.row.event = to_->names.add(header_->event).index;
    add_other_columns(payload_);
  }
  parsed.row.depth = static_cast<uint32_t>(stack.size());
  parsed.row.fields_size = static_cast<uint32_t>(data.size() - fields_start);
  while (data.size() != Chunk::padded_size(data.size())) data.push('\0');
  to_->rows.push_back(parsed);
  header_.reset();
}

// perf ends every stack with a blank line, but people trim it.
void RecordParser::close_last_record() {
  if (header_ && (has_stack_ || is_last_line_open_)) workspace_.losses.add(kOpenEnd, place(header_at_));
  if (header_ && !has_stack_ && !is_header_padded_ && !tracepoint_ && trim(header_->payload).empty() &&
      !header_->comm.empty() && header_->comm.size() < 16) {
    workspace_.losses.add(kCutShort, place(header_at_));
    header_.reset();
  }
  close_record();
}

void RecordParser::add_tracepoint_fields(std::string_view body, ParsedRow& parsed) {
  const std::string& name = tracepoint_->name;
  Row& row = parsed.row;
  row.form = RowForm::kTracepoint;
  fields_.clear();
  if (name == kSwitchEvent) {
    if (const std::optional<SchedSwitch> change = fields_.add_switch(body)) {
      row.form = RowForm::kSchedSwitch;
      row.detail = change->value(TrackId::kNone);
      parsed.leaving = task_of(change->prev, to_->names);
      parsed.other = task_of(change->next, to_->names);
    }
  } else if (is_wakeup_name(name)) {
    if (const std::optional<SchedWakeup> wakeup = fields_.add_wakeup(body)) {
      row.form = RowForm::kWakeup;
      row.detail = wakeup->value(TrackId::kNone);
      parsed.other = task_of(wakeup->woken, to_->names);
    }
  } else if (!body.empty()) {
    fields_.add_payload(name, body);
  }
  // The period of these is the time that they report.
  if (!row.has_period && tracepoint_->metric.kind == MetricKind::kDuration) {
    const std::optional<int64_t> time_ns = fields_.number(name == "sched_stat_runtime" ? "runtime" : "delay");
    row.has_period = time_ns.value_or(-1) >= 0;
    row.period = row.has_period ? time_ns.value_or(0) : 0;
  }
  row.type = fields_.pack(*tracepoint_, workspace_.catalog, to_->data);
}

// As the one field of a sample.
void RecordParser::add_other_columns(const Payload& payload) {
  if (payload.before.empty() && payload.after.empty()) return;
  const std::string_view text = utf8(trim(joined_.assign(payload.before).append(" ").append(payload.after)));
  to_->data.put(static_cast<uint32_t>(text.size()));
  to_->data.append(text);
}

std::string_view RecordParser::utf8(std::string_view text) {
  const std::string_view repaired = as_utf8(text, scratch_);
  if (repaired.data() != text.data()) workspace_.losses.add(kBadText, place(header_at_));
  return repaired;
}

}  // namespace traceconv::perf_script
