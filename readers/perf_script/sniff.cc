#include "readers/perf_script/sniff.h"

#include "converter/base/text/text.h"
#include "converter/base/text/text_source.h"
#include "readers/perf_script/event_types.h"
#include "readers/perf_script/lines/frame_line.h"
#include "readers/perf_script/lines/header_line.h"
#include "readers/perf_script/lines/words.h"

namespace traceconv::perf_script {
namespace {

// Logs have times and colons too, and ftrace has "name-tid" where perf has "name tid".
bool is_telling(const HeaderLine& header) {
  if (header.is_side_record()) return true;
  const Payload payload = split_payload(header.payload, false);
  const std::optional<FrameLine> frame = parse_frame_line(payload.frame);
  const bool has_ids = header.tid != kNoId;
  if (frame && payload.before.empty() && (header.time_ns || !header.event.empty())) return true;
  if (frame && (frame->module.starts_with('/') || frame->module.starts_with('['))) return true;
  const bool is_tracepoint = tracepoint_named(header.event).has_value();
  const bool has_weighted_event = header.period && !header.event.empty();
  if (!header.time_ns) return has_ids && (has_weighted_event || is_tracepoint);
  return has_weighted_event || is_tracepoint ||
         (payload.before.empty() && (header.period || (has_ids && !header.event.empty())));
}

// With few columns, only the stacks tell: perf pads each address after a tab, and ends each stack with a blank line.
bool is_padded_frame(std::string_view line) { return line.starts_with('\t') && take_word(line).width == kAddressWidth; }

}  // namespace

Match sniff_script(const Input& input, const FormatOptions& /*options*/) {
  constexpr size_t kEnoughLines = 400;
  Buffer storage;
  std::string_view text = until_nul(text_head(input, storage));
  const std::optional<Columns> columns = learn_columns(text);
  if (!columns)
    return text.starts_with("# ========") && !scan::contains(text, "# Samples: ") ? Match::kMaybe : Match::kNo;
  const bool has_anchor = columns->anchor != Columns::Anchor::kNone;
  size_t telling = 0;
  size_t others = 0;
  bool is_in_stack = false;
  while (!text.empty() && telling + others < kEnoughLines) {
    const std::string_view line = take_line(text);
    const bool follows_frame = std::exchange(is_in_stack, false);
    if (without_trailing_blanks(line).empty() || is_comment(line)) continue;
    const std::optional<HeaderLine> header = line.starts_with('\t') ? std::nullopt : parse_header(line, *columns);
    const std::optional<FrameLine> frame = is_blank(line.front()) ? parse_frame_line(line) : std::nullopt;
    if (header && is_telling(*header)) {
      ++telling;
    } else if (frame && (is_padded_frame(line) || (has_anchor && frame->has_module_column))) {
      ++telling;
      is_in_stack = true;
    } else if (parse_source_line(line)) {
      is_in_stack = follows_frame;
    } else if (follows_frame && line.starts_with(']')) {
      return Match::kNo;  // bpftrace prints frames as perf does, and then their count.
    } else if (!header || !text.starts_with('\t')) {
      ++others;
    }
  }
  // Its first lines may be perf's warnings.
  if (telling > others) return Match::kLikely;
  return telling * 4 > others && columns->anchor == Columns::Anchor::kTime ? Match::kMaybe : Match::kNo;
}

}  // namespace traceconv::perf_script
