#include "readers/ftrace/format.h"

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"
#include "readers/common/linux/tracing_data.h"
#include "readers/common/tick_rate.h"
#include "readers/ftrace/dat/dat_reader.h"
#include "readers/ftrace/text/line_header.h"
#include "readers/ftrace/text/systrace_page.h"
#include "readers/ftrace/text/text_reader.h"
#include "readers/ftrace/text/text_sources.h"

namespace traceconv::ftrace {
namespace {

bool looks_like_ftrace(std::string_view line) {
  if (line.starts_with("# tracer: ") || parse_event_header(line)) return true;
  return (line.ends_with("() {") || line.ends_with("();")) && scan::contains(line, "|") && parse_graph_header(line);
}

Match sniff_text(std::string_view text) {
  text = trim(until_nul(text));
  if (is_systrace_page(text)) return Match::kLikely;
  // JSON may quote a line of ftrace.
  if (text.find("\"systemTraceEvents\"") != std::string_view::npos) return Match::kNo;
  const Match match = text.starts_with('{') || text.starts_with('[') ? Match::kMaybe : Match::kLikely;
  while (!text.empty()) {
    if (looks_like_ftrace(trim(scan::take_until(text, '\n')))) return match;
  }
  return Match::kNo;
}

Match sniff(const Input& input, const FormatOptions&) {
  const std::string_view head = input.head();
  if (head.starts_with(kTracingMagic)) return Match::kSure;
  if (atrace_stream_start(head)) return head.starts_with("TRACE:") ? Match::kSure : Match::kLikely;
  Buffer storage;
  return sniff_text(text_head(input, storage));
}

void read_ftrace(Input& input, TraceBuilder& trace) {
  if (input.head().starts_with(kTracingMagic)) return read_dat(input, trace);
  const std::unique_ptr<ByteSource> source = open_ftrace_text(input, trace.losses);
  if (Buffer storage; is_html(text_head(input, storage))) return read_systrace_page(input, *source, trace);
  TextReader text(trace);
  text.read(*source, {.place = input.place(0)});
  text.finish();
}

}  // namespace

ReaderFormat reader_format() {
  return {.name = "ftrace",
          .aliases = {"trace-cmd", "atrace", "systrace"},
          .summary = "Linux ftrace: trace.dat, and text from tracefs, trace-cmd, atrace and systrace",
          .flags = {tick_hz_flag()},
          .sniff = sniff,
          .read = read_ftrace};
}

}  // namespace traceconv::ftrace
