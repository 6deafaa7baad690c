// The part of reading text that needs no state, and so runs on workers.
#pragma once

#include <cstdint>
#include <string_view>

#include "converter/ir/catalog.h"
#include "readers/common/linux/sched.h"
#include "readers/common/linux/text_fields.h"
#include "readers/ftrace/text/line_header.h"

namespace traceconv::ftrace {

// What one line says. The comments name the members that are set besides `header`, `type` and the fields.
struct TextLine {
  enum class Form : uint8_t {
    kBlank,        // Or a decoration.
    kUnknown,      //
    kComment,      // text
    kGap,          // number, if the kernel counted
    kFrame,        // frame
    kGraphSwitch,  // sched
    // From here on, each is an event.
    kRecord,
    kBrokenSched,  // A switch or a wakeup that lacks a field.
    kSwitch,       // sched
    kWakeup,       // sched.next, number: the target CPU
    kNewTask,      // sched.next, number: the clone flags
    kRename,       // sched.next
    kMarker,       // text
    kFunction,     // frame, caller
    kGraphEntry,   // text
    kGraphLeaf,    // text, number: the duration
    kGraphExit,    // text, number: the duration
    kKernelStack,  // frame, if the first is on this line
    kUserStack,    // Likewise.
  };

  Form form = Form::kUnknown;
  LineHeader header;
  TypeId type = TypeId::kNone;
  uint32_t fields_start = 0;
  uint32_t fields_size = 0;
  std::string_view text;
  std::optional<int64_t> number;
  FrameId frame = FrameId::kNone;
  FrameId caller = FrameId::kNone;
  SchedSwitch sched;

  bool is_event() const { return form >= Form::kRecord; }
};

// Each thread has its own.
class LineParser {
 public:
  explicit LineParser(Catalog& catalog) : catalog_(catalog) {}

  // `text` must be valid UTF-8, and the result points into it. Appends the event's packed fields to `fields`.
  TextLine parse(std::string_view text, Buffer& fields);

 private:
  using Form = TextLine::Form;

  Form parse_line(std::string_view text, TextLine& line);
  Form parse_body(std::string_view body, TextLine& line);
  Form parse_unnamed(std::string_view word, std::string_view rest, TextLine& line);
  Form parse_named(std::string_view body, TextLine& line);
  Form parse_sched(std::string_view body, TextLine& line);
  Form parse_marker_text(std::string_view text, TextLine& line);
  Form parse_function(std::string_view body, TextLine& line);
  Form parse_graph_record(std::string_view body, TextLine& line);
  Form parse_graph_line(TextLine& line);
  FrameId parse_frame(std::string_view text);

  Catalog& catalog_;
  MappingId kernel_ = MappingId::kNone;
  TextFields fields_;
  std::string_view name_;  // Of the event.
  std::string name_storage_;
};

}  // namespace traceconv::ftrace
