// Text that programs write to trace_marker, in the form that Android's atrace uses.
//
//   const Marker marker = parse_marker(text);           // On any thread.
//   marker.fill(row, attributes);
//   row.track = marker_tracks.track_of(marker, thread);  // On the ordered thread.
//   trace.add(row, {.name = marker.name, .attributes = attributes.view()});
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/base/buffer.h"
#include "converter/base/string_index.h"
#include "converter/ir/reader.h"

namespace traceconv {

struct Marker {
  enum class Form : uint8_t {
    kText,         // Anything else: an instant without a name.
    kBegin,        // B|tgid|name
    kEnd,          // E, or E|tgid
    kInstant,      // I|tgid|name
    kCounter,      // C|tgid|name|value
    kAsyncBegin,   // S|tgid|name|cookie, or G|tgid|lane|name|cookie
    kAsyncEnd,     // F|tgid|name|cookie, or H|tgid|lane|cookie
    kLaneInstant,  // N|tgid|lane|name
  };

  Form form = Form::kText;
  std::optional<int32_t> tgid{};
  std::string_view name{};
  std::string_view lane{};
  int64_t number = 0;            // The cookie, or a counter's value.
  std::optional<double> real{};  // A counter's value, if it is no integer.

  // Whether `tgid` is the writer's own. Services write the other forms on behalf of their clients.
  bool names_writers_process() const { return form >= Form::kBegin && form <= Form::kInstant && tgid.value_or(0) > 0; }
  bool is_slice() const { return form == Form::kBegin || form == Form::kEnd; }
  // If not, the row's track is the writer.
  bool needs_track() const { return form >= Form::kCounter; }

  // Sets the row's kind, value and flags, and appends the cookie and lane of an async begin as args.
  void fill(Event& row, Buffer& attributes) const;
};

// `text` must be valid UTF-8, and the result points into it. A final line end is ignored.
Marker parse_marker(std::string_view text);

// The counters and lanes that markers name. For the ordered thread only.
class MarkerTracks {
 public:
  explicit MarkerTracks(TraceBuilder& trace) : trace_(trace), charge_(trace.budget, "marker tracks") {}

  TrackId track_of(const Marker& marker, TrackId writer);

 private:
  TrackId named_track(TrackKind kind, int32_t tgid, std::string_view name);

  TraceBuilder& trace_;
  MemoryCharge charge_;
  StringIndex keys_;
  std::vector<TrackId> tracks_;  // By index in keys_.
  Buffer key_;
};

}  // namespace traceconv
