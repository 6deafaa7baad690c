#include "readers/perf_script/lines/frame_line.h"

#include "converter/base/text/text.h"
#include "readers/perf_script/lines/words.h"

namespace traceconv::perf_script {
namespace {

constexpr std::string_view kUnknownName = "[unknown]";

std::string_view without_offset(std::string_view name) {
  size_t end = name.size();
  while (end > 0 && is_hex_digit(name[end - 1])) --end;
  return end < name.size() && name.substr(0, end).ends_with("+0x") ? name.substr(0, end - 3) : name;
}

// Where the parenthesis opens that ends `text`, if a blank is before it. Names have parentheses too: "f(int)".
size_t start_of_module(std::string_view text) {
  if (!text.ends_with(')')) return scan::kNotFound;
  size_t open = 0;
  for (size_t at = text.size(); at-- > 1;) {
    if (text[at] == ')') ++open;
    if (text[at] == '(' && --open == 0) {
      if (is_blank(text[at - 1])) return at;
      break;
    }
  }
  // A path's own parentheses need not pair up.
  const size_t path = text.rfind(" (/");
  return path == scan::kNotFound ? path : path + 1;
}

// Where a frame ends that other columns follow.
size_t end_of_frame(std::string_view text) {
  if (start_of_module(text) != scan::kNotFound) return text.size();
  const size_t close = text.find(") ", std::min(text.find(" (/"), text.find(" ([")));
  return close == scan::kNotFound ? text.size() : close + 1;
}

bool is_address(const Word& word) {
  return word.width >= kAddressWidth && scan::number<uint64_t>(word.text, 16).has_value();
}

}  // namespace

std::optional<FrameLine> parse_frame_line(std::string_view line) {
  std::string_view rest = without_trailing_blanks(line);
  const std::optional<uint64_t> address = scan::number<uint64_t>(take_word(rest).text, 16);
  if (!address || rest.find('\0') != scan::kNotFound) return std::nullopt;
  FrameLine frame;
  frame.address = *address;
  if (const size_t open = start_of_module(rest); open != scan::kNotFound) {
    const std::string_view module = without_offset(rest.substr(open + 1, rest.size() - open - 2));
    frame.has_module_column = true;
    frame.is_inlined = module == "inlined";
    if (!frame.is_inlined && module != kUnknownName && module != "unknown") frame.module = module;
    rest = rest.substr(0, open);
  }
  if (const std::string_view symbol = without_offset(trim(rest)); symbol != kUnknownName) frame.symbol = symbol;
  return frame;
}

size_t find_address_column(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    if (const Word word = take_word(rest); is_address(word)) return text.size() - rest.size() - word.width;
  }
  return text.size();
}

Payload split_payload(std::string_view payload, bool is_tracepoint) {
  payload = without_trailing_blanks(payload);
  // A tracepoint may print addresses of its own, so only a module shows that a frame is there.
  const bool has_module = start_of_module(payload) != scan::kNotFound;
  if (is_tracepoint && !has_module) return {trim(payload), {}, {}};
  size_t start = find_address_column(payload);
  if (start == payload.size() && !is_tracepoint && has_module && parse_frame_line(payload)) start = 0;
  const std::string_view rest = payload.substr(start);
  const size_t end = end_of_frame(rest);
  return {trim(payload.substr(0, start)), rest.substr(0, end), trim(rest.substr(end))};
}

std::optional<SourceLine> parse_source_line(std::string_view line) {
  constexpr std::string_view kInlined = " (inlined)";
  if (!scan::take_prefix(line, "  ") || line.empty() || is_blank(line.front())) return std::nullopt;
  SourceLine source;
  line = without_trailing_blanks(line);
  source.is_inlined = line.ends_with(kInlined);
  if (source.is_inlined) line.remove_suffix(kInlined.size());
  // Without debug information it is "module[address]" or "symbol+12".
  if (line.ends_with(']') || is_digits(scan::after(line, "+"))) return source;
  const size_t colon = line.rfind(':');
  if (colon == scan::kNotFound) return std::nullopt;
  const std::optional<uint32_t> number = scan::number<uint32_t>(line.substr(colon + 1));
  if (!number) return std::nullopt;
  source.line = *number;
  if (!line.starts_with("??:")) source.file = line.substr(0, colon);
  return source;
}

}  // namespace traceconv::perf_script
