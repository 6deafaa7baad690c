#include "readers/ftrace/text/line_parser.h"

#include <algorithm>

#include "converter/base/text/text.h"
#include "readers/common/linux/markers.h"
#include "readers/common/linux/scan.h"
#include "readers/ftrace/rows.h"

namespace traceconv::ftrace {
namespace {

using LineForm = TextLine::Form;

// The name of an event or a function, such as "tcp_probe" or "copy.isra.0".
std::string_view take_symbol(std::string_view& text) {
  const auto end = std::find_if_not(text.begin(), text.end(), [](char c) { return scan::is_word_char(c) || c == '.'; });
  const std::string_view symbol = text.substr(0, end - text.begin());
  text.remove_prefix(symbol.size());
  return symbol;
}

// trace-cmd starts a message with "SYMBOL: ", or when raw with "ip=SYMBOL buf=".
std::string_view take_message_source(std::string_view& body) {
  std::string_view rest = body;
  const bool is_raw = scan::take_prefix(rest, "ip=");
  const std::string_view source = take_symbol(rest);
  if (is_raw ? !scan::take_prefix(rest, " buf=") : !scan::take_prefix(rest, ": ") && rest != ":") return {};
  body = rest == ":" ? std::string_view() : rest;
  return source;
}

bool is_comment(std::string_view text) {
  return text.starts_with('#') || text.starts_with("cpus=") || text.starts_with("version = ") || text == "TRACE:" ||
         (text.starts_with("CPU ") && text.ends_with(" is empty"));
}

// "CPU:0 [LOST 42 EVENTS]" from the kernel, "CPU:0 [42 EVENTS DROPPED]" from trace-cmd. The number may be missing.
bool parse_gap(std::string_view text, TextLine& line) {
  if (!text.ends_with("EVENTS]") && !text.ends_with("EVENTS DROPPED]")) return false;
  text = scan::after(text, "CPU:");
  const uint32_t cpu = scan::take_number<uint32_t>(text).value_or(kMaxCpus);
  if (cpu >= kMaxCpus || !scan::take_prefix(text, " [")) return false;
  scan::take_prefix(text, "LOST ");
  line.header.cpu = static_cast<uint16_t>(cpu);
  if (!text.starts_with('-')) line.number = scan::take_number<int64_t>(text);
  return true;
}

// Removes the column "+ 12.345 us |", which may be blank or absent.
std::optional<int64_t> take_duration(std::string_view& body) {
  if (body.starts_with("/*") || !scan::contains(body, "|")) return std::nullopt;
  std::string_view column = scan::take_until(body, '|');
  scan::skip_blanks(body);
  column.remove_prefix(std::find_if(column.begin(), column.end(), scan::is_digit) - column.begin());
  return scan::take_decimal(column, 1000);
}

// "name() {", "name();" or "}". A comment may follow, which after a brace may name the function.
LineForm parse_call(std::string_view call, TextLine& line) {
  if (scan::take_prefix(call, "}")) {
    call = scan::after(call, "/* ");
    const std::string_view name = take_symbol(call);
    if (!call.starts_with('=')) line.text = name;
    return LineForm::kGraphExit;
  }
  line.text = take_symbol(call);
  call = trim(call.substr(0, call.find("/*")));
  if (line.text.empty() || !scan::contains(call, "(")) return LineForm::kUnknown;
  return call.ends_with('{') ? LineForm::kGraphEntry
                             : (call.ends_with(';') ? LineForm::kGraphLeaf : LineForm::kUnknown);
}

// "sh-12 => <idle>-0"
bool parse_graph_switch(std::string_view body, TextLine& line) {
  constexpr std::string_view kArrow = " => ";
  LineHeader prev;
  LineHeader next;
  if (!parse_task(body.substr(0, body.find(kArrow)), prev) || !parse_task(scan::after(body, kArrow), next))
    return false;
  line.sched = {{*prev.tid, prev.task}, {*next.tid, next.task}};
  return true;
}

}  // namespace

TextLine LineParser::parse(std::string_view text, Buffer& fields) {
  TextLine line;
  fields_.clear();
  line.form = parse_line(trim(text), line);
  if (!line.is_event()) return line;
  line.fields_start = static_cast<uint32_t>(fields.size());
  line.type = fields_.pack(name_, catalog_, fields);
  line.fields_size = static_cast<uint32_t>(fields.size() - line.fields_start);
  return line;
}

LineForm LineParser::parse_line(std::string_view text, TextLine& line) {
  if (text.find_first_not_of('-') == scan::kNotFound) return Form::kBlank;
  if (const auto header = text.starts_with("# ") ? std::nullopt : parse_event_header(text)) {
    line.header = *header;
    return parse_body(header->body, line);
  }
  if (is_comment(text)) {
    line.text = text;
    return Form::kComment;
  }
  if (text.starts_with("=>")) {
    line.frame = parse_frame(text.substr(2));
    return Form::kFrame;
  }
  if (parse_gap(text, line)) return Form::kGap;
  const std::optional<LineHeader> header = parse_graph_header(text);
  if (!header) return Form::kUnknown;
  line.header = *header;
  return parse_graph_line(line);
}

LineForm LineParser::parse_body(std::string_view body, TextLine& line) {
  if (body == "<stack trace>" || body == "<user stack trace>") {
    name_ = body == "<stack trace>" ? "kernel_stack" : "user_stack";
    return parse_named({}, line);
  }
  std::string_view rest = body;
  name_ = take_symbol(rest);
  if (name_.empty()) return Form::kUnknown;
  if (!scan::take_prefix(rest, ":")) return parse_unnamed(name_, rest, line);
  scan::skip_blanks(rest);
  return parse_named(rest, line);
}

// The kernel prints system calls and the function tracer's calls without the name of an event.
LineForm LineParser::parse_unnamed(std::string_view word, std::string_view rest, TextLine& line) {
  const bool is_syscall = word.starts_with("sys_");
  if (is_syscall && rest.starts_with('(') && rest.ends_with(')')) {
    name_ = name_storage_.assign("sys_enter_").append(word.substr(4));
    fields_.add_syscall_arguments(rest.substr(1, rest.size() - 2));
    return Form::kRecord;
  }
  if (is_syscall && scan::take_prefix(rest, " -> ")) {
    name_ = name_storage_.assign("sys_exit_").append(word.substr(4));
    fields_.add_syscall_result(rest);
    return Form::kRecord;
  }
  if (!scan::contains(rest, " <-")) return Form::kUnknown;
  name_ = "function";
  return parse_function({word.data(), word.size() + rest.size()}, line);
}

LineForm LineParser::parse_named(std::string_view body, TextLine& line) {
  if (name_.starts_with("sched_") || name_.starts_with("task_")) return parse_sched(body, line);
  if (name_.starts_with("tracing_mark_write.")) name_ = "tracing_mark_write";
  if (name_ == "print") take_message_source(body);
  if (name_ == "tracing_mark_write" || name_ == "0" || name_ == "print") return parse_marker_text(body, line);
  if (name_ == "funcgraph_entry" || name_ == "funcgraph_exit") return parse_graph_record(body, line);
  if (name_ == "function" && !scan::contains(body, "=")) return parse_function(body, line);
  if (name_ == "kernel_stack" || name_ == "user_stack") {
    if (body.starts_with("=>")) line.frame = parse_frame(body.substr(2));
    if (!body.empty() && !body.starts_with("=>") && !body.starts_with('<')) fields_.add_pairs(body);
    return name_ == "kernel_stack" ? Form::kKernelStack : Form::kUserStack;
  }
  if (name_ == "bprint" || name_ == "bputs") {
    const std::string_view source = take_message_source(body);
    fields_.add_text(name_ == "bprint" ? "buf" : "str", body);
    fields_.add_text("ip_symbol", source);
  } else {
    fields_.add_payload(name_, body);
  }
  return Form::kRecord;
}

LineForm LineParser::parse_sched(std::string_view body, TextLine& line) {
  if (name_ == "sched_switch") {
    const std::optional<SchedSwitch> change = fields_.add_switch(body);
    if (!change) return Form::kBrokenSched;
    line.sched = *change;
    return Form::kSwitch;
  }
  if (is_wakeup_name(name_)) {
    const std::optional<SchedWakeup> wakeup = fields_.add_wakeup(body);
    if (!wakeup) return Form::kBrokenSched;
    line.sched.next = wakeup->woken;
    line.number = wakeup->target_cpu;
    return Form::kWakeup;
  }
  fields_.add_pairs(body);
  if (name_ == "task_rename") {
    line.sched.next = {fields_.number("pid").value_or(line.header.tid.value_or(0)), fields_.text("newcomm")};
    return Form::kRename;
  }
  if (name_ == "sched_process_fork") {
    line.sched.next = {fields_.number("child_pid").value_or(0), fields_.text("child_comm")};
    return Form::kNewTask;
  }
  if (name_ != "task_newtask") return Form::kRecord;
  line.sched.next = {fields_.number("pid").value_or(0), fields_.text("comm")};
  std::string_view flags = fields_.text("clone_flags");
  scan::take_prefix(flags, "0x");
  line.number = scan::number<int64_t>(flags, 16);
  return Form::kNewTask;
}

LineForm LineParser::parse_marker_text(std::string_view text, TextLine& line) {
  line.text = text;
  if (parse_marker(text).form != Marker::Form::kText) return Form::kMarker;
  fields_.add_text("buf", text);
  return Form::kRecord;
}

// "name <-caller" from the kernel; "name <-- caller" or "name" from trace-cmd.
LineForm LineParser::parse_function(std::string_view body, TextLine& line) {
  const std::string_view function = trim(body.substr(0, body.find(" <-")));
  std::string_view caller = scan::after(body, " <-");
  scan::take_prefix(caller, "- ");
  fields_.add_text("ip_symbol", function);
  fields_.add_text("parent_ip_symbol", caller);
  line.frame = parse_frame(function);
  line.caller = parse_frame(caller);
  return Form::kFunction;
}

// trace-cmd prints "func=ADDRESS depth=0" when raw, "--> name (0)" without plugins, and otherwise as the kernel does.
LineForm LineParser::parse_graph_record(std::string_view body, TextLine& line) {
  const Form form = name_ == "funcgraph_entry" ? Form::kGraphEntry : Form::kGraphExit;
  if (body.starts_with("func=")) {
    fields_.add_pairs(body);
    line.text = fields_.text("func");
    return form;
  }
  if (scan::take_prefix(body, "--> ") || scan::take_prefix(body, "<-- ")) {
    line.text = take_symbol(body);
    return form;
  }
  line.number = take_duration(body);
  return parse_call(body, line);
}

LineForm LineParser::parse_graph_line(TextLine& line) {
  std::string_view body = line.header.body;
  if (body.starts_with("=====") || body.starts_with("<=====")) return Form::kBlank;  // Around an interrupt.
  if (!scan::contains(body, "|") && parse_graph_switch(body, line)) return Form::kGraphSwitch;
  line.number = take_duration(body);
  if (scan::take_prefix(body, "/*") && body.ends_with("*/")) {
    body = trim(body.substr(0, body.size() - 2));
    std::string_view rest = body;
    if (!take_symbol(rest).empty() && rest.starts_with(": ")) return parse_body(body, line);
    name_ = "print";
    return parse_marker_text(body, line);
  }
  const Form form = parse_call(body, line);
  name_ = form == Form::kGraphExit ? "funcgraph_exit" : "funcgraph_entry";
  return form;
}

// "name", "name+0x1f/0x80 [module]", "name (ffffffff8100)", "0x7f00" or "<00007f00>". kNone for the address 0.
FrameId LineParser::parse_frame(std::string_view text) {
  text = trim(text);
  if (text.empty()) return FrameId::kNone;
  if (std::string_view digits = text; scan::take_prefix(digits, "0x") || scan::take_prefix(digits, "<")) {
    if (const std::optional<uint64_t> address = scan::take_number<uint64_t>(digits, 16)) {
      return *address == 0 ? FrameId::kNone : catalog_.intern_frame(MappingId::kNone, *address, false);
    }
  }
  if (text.starts_with('/') || text.starts_with("??")) return catalog_.intern_frame(text);
  if (kernel_ == MappingId::kNone) kernel_ = catalog_.intern(Mapping{catalog_.intern(kernel_module())});
  std::string_view rest = text;
  const std::string_view name = take_symbol(rest);
  return catalog_.intern_frame(name.empty() ? text : name, kernel_);
}

}  // namespace traceconv::ftrace
