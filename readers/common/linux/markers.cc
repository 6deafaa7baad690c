#include "readers/common/linux/markers.h"

#include <charconv>
#include <string>

#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "readers/common/linux/scan.h"

namespace traceconv {
namespace {

using Form = Marker::Form;

// Removes and returns what follows the last bar.
std::string_view take_last_part(std::string_view& text) {
  const size_t bar = text.rfind('|');
  if (bar == scan::kNotFound) return std::exchange(text, {});
  const std::string_view part = text.substr(bar + 1);
  text = text.substr(0, bar);
  return part;
}

bool parse_cookie(std::string_view text, Marker& marker) {
  const std::optional<int64_t> cookie = scan::number<int64_t>(trim(text));
  marker.number = cookie.value_or(0);
  return cookie.has_value();
}

bool parse_counter_value(std::string_view text, Marker& marker) {
  if (parse_cookie(text, marker)) return true;
  double real = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), real);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size()) return false;
  marker.real = real;
  return true;
}

// `rest` is "name|number". Chrome adds further parts, and a name may hold bars itself.
bool parse_name_and_number(std::string_view rest, Marker& marker, bool (*parse)(std::string_view, Marker&)) {
  std::string_view parts = rest;
  marker.name = scan::take_until(parts, '|');
  if (parse(scan::take_until(parts, '|'), marker)) return !marker.name.empty();
  const std::string_view last = take_last_part(rest);
  marker.name = rest;
  return !rest.empty() && parse(last, marker);
}

// Reads what follows the tgid.
Form parse_marker_parts(char letter, std::string_view rest, Marker& marker) {
  if (letter == 'N' || letter == 'G' || letter == 'H') {
    marker.lane = scan::take_until(rest, '|');
    if (marker.lane.empty()) return Form::kText;
  }
  switch (letter) {
    case 'B':
      marker.name = rest.empty() ? "[empty slice name]" : rest;
      return Form::kBegin;
    case 'I':
    case 'N':
      marker.name = rest;
      return letter == 'I' ? Form::kInstant : Form::kLaneInstant;
    case 'C':
      return parse_name_and_number(rest, marker, parse_counter_value) ? Form::kCounter : Form::kText;
    case 'S':
    case 'G':
      return parse_name_and_number(rest, marker, parse_cookie) ? Form::kAsyncBegin : Form::kText;
    case 'F':
      return parse_name_and_number(rest, marker, parse_cookie) ? Form::kAsyncEnd : Form::kText;
    case 'H':
      return parse_cookie(take_last_part(rest), marker) ? Form::kAsyncEnd : Form::kText;
    default:
      return Form::kText;
  }
}

// Keys are written to files, so this is FNV-1a, which stays the same whatever the tables' hash becomes.
uint64_t async_key(const Marker& marker) {
  uint64_t key = 0xcbf29ce484222325;
  const auto mix = [&key](uint64_t value, size_t size) {
    for (size_t i = 0; i < size; ++i) key = (key ^ (value >> 8 * i & 0xff)) * 0x100000001b3;
  };
  mix(marker.tgid.value_or(0), 4);
  mix(marker.number, 8);
  mix(marker.lane.empty() ? 0 : 1, 1);
  for (const char c : marker.lane.empty() ? marker.name : marker.lane) mix(static_cast<uint8_t>(c), 1);
  return key;
}

}  // namespace

Marker parse_marker(std::string_view text) {
  while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
  if (text.empty() || (text.size() > 1 && text[1] != '|')) return {};
  std::string_view rest = text.substr(text.size() > 1 ? 2 : 1);
  Marker marker;
  marker.tgid = scan::number<int32_t>(trim(scan::take_until(rest, '|')));
  if (text.front() == 'E') {
    marker.form = Form::kEnd;
  } else if (marker.tgid) {
    marker.form = parse_marker_parts(text.front(), rest, marker);
  }
  return marker.form == Form::kText ? Marker() : marker;
}

void Marker::fill(Event& row, Buffer& attributes) const {
  constexpr Kind kKinds[] = {Kind::kInstant, Kind::kBegin,      Kind::kEnd,      Kind::kInstant,
                             Kind::kCounter, Kind::kAsyncBegin, Kind::kAsyncEnd, Kind::kInstant};
  row.kind = kKinds[static_cast<size_t>(form)];
  if (form == Form::kCounter) {
    row.value = real ? std::bit_cast<uint64_t>(*real) : static_cast<uint64_t>(number);
    if (real) row.flags |= Event::kValueIsDouble;
  }
  if (form == Form::kAsyncBegin || form == Form::kAsyncEnd) row.value = async_key(*this);
  if (form == Form::kAsyncBegin) {
    add_arg(attributes, "cookie").integer(number);
    if (!lane.empty()) add_arg(attributes, "track").string(lane);
  }
}

TrackId MarkerTracks::track_of(const Marker& marker, TrackId writer) {
  if (!marker.needs_track()) return writer;
  const int32_t tgid = marker.tgid.value_or(0);
  if (marker.form == Form::kCounter) return named_track(TrackKind::kCounter, tgid, marker.name);
  if (marker.form == Form::kLaneInstant) return named_track(TrackKind::kLane, tgid, marker.lane);
  const bool is_own = trace_.catalog[trace_.catalog[writer].process].pid == tgid;
  return is_own ? writer : trace_.threads.process_track(tgid);
}

TrackId MarkerTracks::named_track(TrackKind kind, int32_t tgid, std::string_view name) {
  key_.clear();
  key_.put(kind);
  key_.put(tgid);
  key_.append(name);
  const StringIndex::Entry entry = keys_.add(key_.view());
  if (entry.is_new) {
    tracks_.push_back(
        trace_.catalog.add(Track{.kind = kind, .process = trace_.threads.process(tgid), .name = std::string(name)}));
    charge_.set(keys_.memory() + tracks_.capacity() * sizeof(TrackId));
  }
  return tracks_[entry.index];
}

}  // namespace traceconv
