#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/input.h"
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
  void finish() { rows_.finish(); }
  Tasks& tasks() { return tasks_; }

 private:
  // Whole lines, but for the last block.
  struct Block {
    struct Line {
      uint32_t index;
      uint32_t offset;
      uint32_t repeats;  // Unknown lines that follow one another are one entry.
      TextLine parsed;
    };

    Buffer text;
    uint64_t offset = 0;
    bool is_last = false;
    std::vector<Line> lines;
    Buffer fields;
    std::deque<std::string> repaired;
    uint32_t line_count = 0;
  };
  struct UnknownLines {
    Place place;
    uint64_t first_line = 0;
    uint64_t count = 0;
  };

  void fill(Block& block, ByteSource& source);
  void parse(Block& block);
  void commit(const Block& block);
  bool keeps_open_line(const TextLine& line, Place place, uint64_t number);
  void report_unknown_lines();

  TraceBuilder& trace_;
  Tasks tasks_;
  TextRows rows_;
  std::deque<LineParser> parsers_;  // By thread.

  Origin origin_;
  uint64_t next_offset_ = 0;
  uint64_t next_line_ = 0;
  Buffer carried_;  // The start of a line that the last block did not finish.
  bool has_started_ = false;
  UnknownLines unknown_;
};

}  // namespace traceconv::ftrace
