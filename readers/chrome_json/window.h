// A piece of an array of events, and what a worker makes of it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "converter/base/string_index.h"
#include "converter/ir/chunk.h"
#include "converter/ir/losses.h"
#include "readers/common/json/text_stream.h"

namespace traceconv::chrome_json {

enum class ListKind : uint8_t { kEvents, kSamples };

// A window's tracks are described by packed keys: this byte, then the values in the comment. A pid or a tid is a
// number or a label.
enum class TrackKey : uint8_t {
  kThread,   // pid, tid
  kTidOnly,  // tid
  kProcess,  // pid
  kGlobal,   //
  kCounter,  // pid, name, series
};

// An event that the ordered thread must look at. Packed as this byte, then the values in the comment.
enum class Notice : uint8_t {
  kMetadata,    // pid, tid, and an object with its other keys
  kProfile,     // pid, tid, name, id, time in nanoseconds, args
  kThreadName,  // the number of a track of the window, its name
};

// Rows that cannot be finished until the whole file is known have one of these as their first attribute.
constexpr std::string_view kFrameIdKey = "json/sf";          // The id of its leaf in `stackFrames`.
constexpr std::string_view kNoDurationKey = "json/unended";  // It is an X event without a duration.

struct Window {
  // Given by the reader. The offset is right; whether the text starts between two events is a guess.
  Buffer text;
  size_t unread = 0;  // How much of it the worker must first read from the file.
  uint64_t offset = 0;
  bool is_last = false;
  bool starts_in_damage = false;  // Everything before the first sound event is skipped.

  // Each row's track is a number in `tracks`.
  std::shared_ptr<Chunk> rows;
  StringIndex tracks;
  Buffer notices;
  bool has_frame_ids = false;
  bool has_no_durations = false;
  std::map<std::string, uint64_t, std::less<>> rowless;  // The counts of events without a row, by phase.
  Losses losses;

  // The text that was skipped as damage: how often, and the first place.
  uint64_t holes = 0;
  size_t first_hole = 0;
  const char* first_hole_cause = "";

  json::TextSpan used;  // What follows is half an event, or lies behind the closing bracket.
  bool is_closed = false;
  bool ends_in_damage = false;

  void clear_results() {
    if (rows == nullptr) rows = Chunk::create();
    rows->clear();
    tracks.clear();
    notices.clear();
    rowless.clear();
    losses.clear();
    holes = 0;
    has_frame_ids = has_no_durations = is_closed = false;
    ends_in_damage = starts_in_damage;
  }
};

}  // namespace traceconv::chrome_json
