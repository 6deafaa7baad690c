#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/text/line_blocks.h"
#include "readers/ftrace/text/text_rows.h"

namespace traceconv::ftrace {

// Reads lines of ftrace text. They may be out of time order, so it sends no watermarks.
class TextReader {
 public:
  // Where a text starts in its file.
  struct Origin {
    Place place;
    uint64_t line = 1;
    bool is_script_string = false;  // Each line ends with a backslash, an n and another backslash.
  };

  explicit TextReader(TraceBuilder& trace);

  // A page of systrace may hold several texts.
  void read(ByteSource& source, const Origin& origin);
  void set_tick_rate(int64_t hz) { tick_hz_ = hz; }  // In place of --tick-hz.
  void finish() { rows_.finish(); }
  Tasks& tasks() { return tasks_; }

 private:
  struct Block {
    struct Line {
      uint64_t offset;
      uint64_t number;
      uint32_t repeats;  // Unknown lines that follow one another are one entry.
      bool has_end;
      TextLine parsed;
    };

    LineBlock text;
    std::vector<Line> lines;
    Buffer fields;
    std::deque<std::string> repaired;
  };
  struct UnknownLines {
    Place place;
    uint64_t first_line = 0;
    uint64_t count = 0;
  };

  void parse(Block& block);
  void commit(const Block& block);
  bool keeps_open_line(const TextLine& line, Place place, uint64_t number);
  void report_unknown_lines();

  TraceBuilder& trace_;
  Tasks tasks_;
  TextRows rows_;
  std::deque<LineParser> parsers_;  // By thread.
  std::optional<int64_t> tick_hz_;

  Origin origin_;
  bool has_started_ = false;
  UnknownLines unknown_;
};

}  // namespace traceconv::ftrace
