#include "readers/ftrace/text/line_header.h"

#include <algorithm>

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"
#include "readers/ftrace/rows.h"

namespace traceconv::ftrace {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;
constexpr size_t kLongestComm = 15;
constexpr size_t kLongestLatencyComm = 8;
constexpr size_t kLongestTaskColumn = 128;

bool take_cpu(std::string_view& text, LineHeader& header) {
  const uint32_t cpu = scan::take_number<uint32_t>(text).value_or(kMaxCpus);
  header.cpu = static_cast<uint16_t>(cpu);
  return cpu < kMaxCpus;
}

// Seconds; or in the latency form microseconds, with a mark for the delay that follows; or ticks.
bool take_time(std::string_view& text, LineHeader& header) {
  const size_t digits = std::find_if_not(text.begin(), text.end(), scan::is_digit) - text.begin();
  const std::string_view after_digits = text.substr(digits);
  const bool in_microseconds = after_digits.starts_with("us");
  header.counts_ticks = !in_microseconds && !after_digits.starts_with('.');
  header.time_ns = scan::take_decimal(text, in_microseconds ? 1000 : (header.counts_ticks ? 1 : kSecondNs));
  if (in_microseconds && scan::take_prefix(text, "us") && text.substr(0, 2).ends_with(':')) text.remove_prefix(1);
  return header.time_ns && scan::take_prefix(text, ":");
}

// `text` follows a dash.
bool parse_from_tid(std::string_view text, LineHeader& header) {
  header.tid = scan::take_number<int32_t>(text);
  scan::skip_blanks(text);
  if (scan::take_prefix(text, "(")) {
    header.tgid = scan::number<int32_t>(trim(scan::take_until(text, ')'))).value_or(0);
    scan::skip_blanks(text);
  }
  const bool has_brackets = scan::take_prefix(text, "[");
  if (!header.tid || !take_cpu(text, header) || (has_brackets && !scan::take_prefix(text, "]"))) return false;
  if (has_brackets) scan::skip_blanks(text);
  const size_t flags = text.empty() || scan::is_digit(text.front()) ? 0 : text.substr(0, 12).find_first_of(" \t");
  if (flags == scan::kNotFound || (flags == 0 && !has_brackets)) return false;
  text.remove_prefix(flags);
  scan::skip_blanks(text);
  if (!take_time(text, header)) return false;
  scan::skip_blanks(text);
  header.body = text;
  return true;
}

// A task's name may hold a colon and a space too, but it cannot be this long.
void split_instance(LineHeader& header, size_t longest_comm) {
  const size_t colon = header.task.size() > longest_comm ? header.task.find(": ") : scan::kNotFound;
  if (colon == scan::kNotFound) return;
  header.instance = header.task.substr(0, colon);
  header.task = trim(header.task.substr(colon + 1));
}

}  // namespace

bool parse_task(std::string_view text, LineHeader& header) {
  const size_t dash = text.rfind('-');
  if (dash == scan::kNotFound) return false;
  header.task = trim(text.substr(0, dash));
  header.tid = scan::number<int32_t>(trim(text.substr(dash + 1)));
  return header.tid.has_value();
}

// A task's name may hold dashes, digits and brackets, so each dash is tried.
std::optional<LineHeader> parse_event_header(std::string_view line) {
  const std::string_view start = line.substr(0, kLongestTaskColumn);
  for (size_t dash = start.find('-'); dash != scan::kNotFound; dash = start.find('-', dash + 1)) {
    LineHeader header;
    if (dash + 1 == line.size() || !scan::is_digit(line[dash + 1]) || !parse_from_tid(line.substr(dash + 1), header)) {
      continue;
    }
    header.task = line.substr(0, dash);
    const std::string_view columns = line.substr(dash, header.body.data() - line.data() - dash);
    split_instance(header, scan::contains(columns, "[") ? kLongestComm : kLongestLatencyComm);
    return header;
  }
  return std::nullopt;
}

std::optional<LineHeader> parse_graph_header(std::string_view line) {
  LineHeader header;
  // The absolute time and the relative one may each have a column before the CPU's.
  for (int i = 0; i < 2 && line.find('|') < line.find(')'); ++i) {
    std::string_view column = trim(scan::take_until(line, '|'));
    const std::optional<int64_t> time_ns = scan::take_decimal(column, column.ends_with("us") ? 1000 : kSecondNs);
    if (!time_ns) return std::nullopt;
    if (!header.time_ns) header.time_ns = time_ns;
  }
  scan::skip_blanks(line);
  if (!take_cpu(line, header) || !scan::take_prefix(line, ")")) return std::nullopt;

  // The task and the flags are columns that another column follows.
  for (int i = 0; i < 2; ++i) {
    std::string_view rest = line;
    const std::string_view column = trim(scan::take_until(rest, '|'));
    if (rest.empty() || column.empty() || column.ends_with(" us") || column.ends_with('>') || column.ends_with('='))
      break;
    if (column.starts_with("/*") || (!header.tid && !parse_task(column, header) && column.size() > 8)) break;
    line = rest;
  }
  header.body = trim(line);
  return header;
}

}  // namespace traceconv::ftrace
