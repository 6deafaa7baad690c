#include "readers/perf_script/lines/header_line.h"

#include "converter/base/text/text_source.h"
#include "readers/perf_script/lines/frame_line.h"
#include "readers/perf_script/lines/words.h"

namespace traceconv::perf_script {
namespace {

constexpr size_t kTidWidth = 5;
constexpr size_t kPeriodWidth = 10;
// The anchor comes soon after the name, and trying it reads the line up to there.
constexpr size_t kLatestAnchor = 512;

bool is_time(std::string_view word) {
  if (!word.ends_with(':')) return false;
  word.remove_suffix(1);
  return is_digits(scan::take_until(word, '.')) && is_digits(word);
}

bool is_event(std::string_view word) { return word.size() > 1 && word.ends_with(':'); }

// "2026-01-31 12:00:00.000001"
void drop_time_of_day(std::string_view& left) {
  const Word time = last_word(left);
  if (time.text.size() < 8 || time.text[2] != ':' || time.text[5] != ':') return;
  const Word date = last_word(left.substr(0, left.size() - time.width));
  if (date.text.size() == 10 && date.text[4] == '-' && date.text[7] == '-') left.remove_suffix(time.width + date.width);
}

// "K" or "Sp", padded on its right.
void drop_misc(std::string_view& left, size_t blanks_after) {
  const Word misc = last_word(left);
  if (blanks_after >= 3 && misc.text.size() <= 3 && misc.text.find_first_not_of("KUHGgMESp") == scan::kNotFound &&
      misc.width < left.size())
    left.remove_suffix(misc.width);
}

void take_cpu(std::string_view& left, HeaderLine& header) {
  const Word word = last_word(left);
  if (word.text.size() < 5 || word.text.front() != '[' || word.text.back() != ']') return;
  const std::optional<int32_t> cpu = scan::number<int32_t>(word.text.substr(1, word.text.size() - 2));
  if (!cpu) return;
  if (*cpu >= 0 && *cpu < UINT16_MAX) header.cpu = static_cast<uint16_t>(*cpu);
  left.remove_suffix(word.width);
}

bool take_ids(std::string_view& left, HeaderLine& header) {
  const Word word = last_word(left);
  const size_t slash = word.text.find('/');
  const bool has_pid = slash != scan::kNotFound;
  const std::optional<int32_t> pid = has_pid ? scan::number<int32_t>(word.text.substr(0, slash)) : kNoId;
  const std::optional<int32_t> tid = scan::number<int32_t>(word.text.substr(has_pid ? slash + 1 : 0));
  if (!pid || !tid || *tid == kNoId) return false;
  header.pid = *pid;
  header.tid = *tid;
  header.is_tid_certain = has_pid || word.width > kTidWidth || word.width == left.size();
  left.remove_suffix(word.width);
  return true;
}

// Everything before the anchor.
bool parse_left(std::string_view padded, Columns columns, HeaderLine& header) {
  std::string_view left = without_trailing_blanks(padded);
  if (columns.anchor != Columns::Anchor::kTime) {
    if (const Word word = last_word(left); word.width >= kPeriodWidth && is_digits(word.text)) {
      header.period = scan::number<uint64_t>(word.text);
      left.remove_suffix(word.width);
    }
  }
  drop_time_of_day(left);
  drop_misc(left, padded.size() - left.size());
  take_cpu(left, header);
  if (columns.has_tid && !take_ids(left, header)) return false;
  scan::skip_blanks(left);
  header.comm = left;
  return true;
}

void set_payload(std::string_view rest, HeaderLine& header) { header.payload = rest.substr(rest.empty() ? 0 : 1); }

// Everything after the time.
void parse_right(std::string_view rest, HeaderLine& header) {
  set_payload(rest, header);
  Word word = take_word(rest);
  if (is_digits(word.text)) {
    const Word number = word;
    const std::string_view after_number = rest;
    word = take_word(rest);
    if (number.width >= kAddressWidth && !is_event(word.text)) return;
    header.period = scan::number<uint64_t>(number.text);
    set_payload(after_number, header);
  }
  if (word.text.starts_with(kSideRecordPrefix)) {
    header.payload = {word.text.data(), word.text.size() + rest.size()};
  } else if (is_event(word.text)) {
    header.event = word.text.substr(0, word.text.size() - 1);
    set_payload(rest, header);
  }
}

std::optional<HeaderLine> parse_timed(std::string_view line, Columns columns) {
  for (size_t colon = line.find(':'); colon < kLatestAnchor; colon = line.find(':', colon + 1)) {
    if (colon + 1 < line.size() && !is_blank(line[colon + 1])) continue;
    std::string_view time = last_word(line.substr(0, colon + 1)).text;
    HeaderLine header;
    if (!is_time(time) || !parse_left(line.substr(0, colon + 1 - time.size()), columns, header)) continue;
    constexpr int64_t kSecondNs = 1'000'000'000;
    header.time_ns = scan::take_decimal(time, kSecondNs).value_or(kInt64Max);
    parse_right(line.substr(colon + 1), header);
    return header;
  }
  return std::nullopt;
}

std::optional<HeaderLine> parse_untimed(std::string_view line, Columns columns) {
  for (std::string_view rest = line; !rest.empty() && line.size() - rest.size() < kLatestAnchor;) {
    const std::string_view word = take_word(rest).text;
    const bool is_side = word.starts_with(kSideRecordPrefix);
    if (!is_side && !(columns.anchor == Columns::Anchor::kEvent && is_event(word))) continue;
    const size_t start = line.size() - rest.size() - word.size();
    HeaderLine header;
    if (!parse_left(line.substr(0, start), columns, header)) continue;
    if (is_side) {
      header.payload = line.substr(start);
    } else {
      header.event = word.substr(0, word.size() - 1);
      set_payload(rest, header);
    }
    return header;
  }
  if (columns.anchor == Columns::Anchor::kEvent) return std::nullopt;
  HeaderLine header;
  const size_t address = find_address_column(line);
  header.payload = line.substr(address);
  return parse_left(line.substr(0, address), columns, header) ? std::optional(header) : std::nullopt;
}

struct Votes {
  size_t lines = 0;
  size_t with_tid = 0;
  size_t with_certain_tid = 0;

  void add(std::string_view line, Columns::Anchor anchor) {
    if (!parse_header(line, {anchor, false})) return;
    ++lines;
    const std::optional<HeaderLine> header = parse_header(line, {anchor, true});
    with_tid += header ? 1 : 0;
    with_certain_tid += header && header->is_tid_certain ? 1 : 0;
  }
  Columns columns(Columns::Anchor anchor) const {
    return {anchor, lines != 0 && (with_tid == lines || with_certain_tid * 2 > lines)};
  }
};

}  // namespace

std::optional<HeaderLine> parse_header(std::string_view line, Columns columns) {
  if (line.starts_with(kSideRecordPrefix)) {
    HeaderLine header;
    header.payload = line;
    return header;
  }
  return columns.anchor == Columns::Anchor::kTime ? parse_timed(line, columns) : parse_untimed(line, columns);
}

std::optional<Columns> learn_columns(std::string_view text) {
  using Anchor = Columns::Anchor;
  constexpr size_t kEnoughLines = 200;
  Votes timed;
  Votes with_event;
  Votes all;
  bool has_frames = false;
  bool follows_frame = false;
  while (!text.empty() && all.lines < kEnoughLines) {
    const std::string_view line = without_byte_order_mark(take_line(text));
    const bool is_in_stack = std::exchange(follows_frame, false);
    if (without_trailing_blanks(line).empty() || is_comment(line) || line.starts_with(kSideRecordPrefix)) continue;
    const size_t timed_before = timed.lines;
    if (!line.starts_with('\t')) timed.add(line, Anchor::kTime);
    if (timed.lines == timed_before && (line.starts_with('\t') || (is_in_stack && is_blank(line.front())))) {
      has_frames = follows_frame = true;
    } else if (timed.lines != timed_before || !parse_source_line(line)) {
      with_event.add(line, Anchor::kEvent);
      all.add(line, Anchor::kNone);
    }
  }
  if (all.lines == 0 && !has_frames) return std::nullopt;
  // perf's warnings have colons too.
  constexpr size_t kStrayLines = 8;
  if (timed.lines != 0 && timed.lines * 2 + kStrayLines > with_event.lines) return timed.columns(Anchor::kTime);
  return with_event.lines * 2 > all.lines ? with_event.columns(Anchor::kEvent) : all.columns(Anchor::kNone);
}

}  // namespace traceconv::perf_script
