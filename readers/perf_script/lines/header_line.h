// The line that starts a record: "comm pid/tid [cpu] misc date time seconds: period event: payload".
// `perf script -F` may leave out any column.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace traceconv::perf_script {

constexpr int32_t kNoId = INT32_MIN;
constexpr std::string_view kSideRecordPrefix = "PERF_RECORD_";

struct Columns {
  // A thread's name can hold anything, so a line is read leftwards from the first column whose form is certain.
  enum class Anchor : uint8_t { kTime, kEvent, kNone };

  Anchor anchor = Anchor::kTime;
  bool has_tid = true;
};

struct HeaderLine {
  std::string_view comm;
  int32_t pid = kNoId;
  int32_t tid = kNoId;
  bool is_tid_certain = false;  // It cannot be the end of the name.
  std::optional<uint16_t> cpu;
  std::optional<int64_t> time_ns;
  std::optional<uint64_t> period;
  std::string_view event;
  std::string_view payload;  // With its padding. That of a side record starts with kSideRecordPrefix.

  bool is_side_record() const { return event.empty() && payload.starts_with(kSideRecordPrefix); }
};

inline bool is_comment(std::string_view line) { return line == "#" || line.starts_with("# "); }

// From the first lines. Nothing if the text has only comments and blank lines.
std::optional<Columns> learn_columns(std::string_view text);

std::optional<HeaderLine> parse_header(std::string_view line, Columns columns);

}  // namespace traceconv::perf_script
