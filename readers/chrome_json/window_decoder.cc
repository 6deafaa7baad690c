#include "readers/chrome_json/window_decoder.h"

#include <cstring>

namespace traceconv::chrome_json {
namespace {

// A larger window holds an event of unusual size, and is not worth an index of four times that.
constexpr size_t kMaxIndexedSize = size_t{2} << 20;
// Two for each value of an array. Each costs several bytes in the index, and again in every copy of the event.
constexpr size_t kMaxEventTokens = size_t{1} << 24;

// Notes a fault in the event at `start`, and returns where to look for the next one. If an event was cut and another
// written behind it, the fault shows a little after that one's brace.
size_t enter_damage(Window& window, size_t start, size_t fault, const char* cause) {
  constexpr size_t kLookBack = 64;
  if (!std::exchange(window.ends_in_damage, true) && window.holes++ == 0) {
    window.first_hole = fault;
    window.first_hole_cause = cause;
  }
  return std::max(start + 1, fault - std::min(fault, kLookBack));
}

// Whether the brace at `at` follows the end of an object and starts one with a phase. Each such event that cannot be
// read counts, also in a row of them.
bool starts_next_event(std::string_view text, size_t at) {
  constexpr size_t kLongestLook = 1024;
  const size_t before = text.substr(0, at).find_last_not_of(", \t\r\n");
  const std::string_view keys = text.substr(at + 1, kLongestLook);
  return (before == text.npos || text[before] == '}') && keys.substr(0, keys.find('{')).find("\"ph\"") != keys.npos;
}

}  // namespace

void WindowDecoder::decode(Window& window) {
  window.clear_results();
  events_.begin(window);
  std::memset(window.text.room(json::kTextPadding), 0, json::kTextPadding);
  size_t used = 0;
  if (!window.starts_in_damage && window.text.size() <= kMaxIndexedSize)
    used = list_ == ListKind::kEvents ? decode_plain(window) : decode_indexed(window, 0);
  used = decode_carefully(window, used);
  window.used = json::TextSpan::of(window.text.view().substr(0, used));
  window.rows->sort_by_time();
  window.rows->summarize();
}

size_t WindowDecoder::decode_plain(Window& window) {
  // One at a time, an event that is not plain costs about as much as indexing saves on this many.
  constexpr int64_t kCostOfOther = 16;
  int64_t credit = 4 * kCostOfOther;
  const char* const text = window.text.data();
  for (const char* at = text;;) {
    while (*at == ',' || json::is_json_space(*at)) ++at;
    const auto offset = static_cast<size_t>(at - text);
    if (*at != '{') return offset;
    at = events_.decode_plain(at);
    credit += at != nullptr ? 1 : -kCostOfOther;
    if (at != nullptr) [[likely]]
      continue;
    if (credit < 0) return decode_indexed(window, offset);
    const std::optional<size_t> next = decode_one(window, offset);
    if (!next || window.ends_in_damage) return next.value_or(offset);
    at = text + *next;
  }
}

size_t WindowDecoder::decode_indexed(Window& window, size_t at) {
  const std::string_view text = window.text.view().substr(at);
  const uint32_t* index = fast_index_.build(text);
  if (index == nullptr) return at;
  json::Tokens in(text, index);
  const char* next = nullptr;
  try {
    while (true) {
      while (in.take(',')) continue;
      next = in.position();
      if (in.peek() != '{') break;
      events_.decode(in);
    }
  } catch (const json::SyntaxError&) {
    // The careful path tells half an event from a damaged one.
  }
  return next - window.text.data();
}

size_t WindowDecoder::decode_carefully(Window& window, size_t at) {
  const std::string_view text = window.text.view();
  while (at < text.size()) {
    if (text[at] == '{') {
      const std::optional<size_t> next = decode_one(window, at);
      if (!next) return at;
      at = *next;
    } else if (window.ends_in_damage) {
      at = std::min(text.find('{', at), text.size());
    } else if (text[at] == ',' || json::is_json_space(text[at])) {
      ++at;
    } else if (text[at] == ']') {
      window.is_closed = true;
      return at + 1;
    } else {
      at = enter_damage(window, at, at, "expected an event, which starts with '{'");
    }
  }
  return at;
}

std::optional<size_t> WindowDecoder::decode_one(Window& window, size_t at) {
  const std::string_view text = window.text.view().substr(at, kMaxRecordSize);
  const json::ScannedValue scanned = json::scan_value(text, careful_index_, kMaxEventTokens);
  if (scanned.status == json::ScannedValue::Status::kCutShort) {
    if (text.size() < kMaxRecordSize) return std::nullopt;
    enter_damage(window, at, at, "an event is larger than 64 MiB");
    return at + text.size();
  }
  if (scanned.status == json::ScannedValue::Status::kInvalid) {
    if (window.ends_in_damage && starts_next_event(window.text.view(), at)) window.ends_in_damage = false;
    return enter_damage(window, at, at + scanned.end, scanned.cause);
  }
  try {
    json::Tokens in(text, careful_index_.data(), scanned);
    events_.decode(in);
    if (scanned.is_hollow) events_.report_hollow();
  } catch (const json::SyntaxError& error) {
    // Its brackets and quotes are sound, so the damage ends with it.
    const bool was_in_damage = window.ends_in_damage;
    enter_damage(window, at, error.at - window.text.data(), error.cause);
    window.ends_in_damage = was_in_damage;
  }
  return at + scanned.end;
}

}  // namespace traceconv::chrome_json
