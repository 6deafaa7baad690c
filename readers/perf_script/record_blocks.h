// Cuts the text between records, so that workers can parse it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "converter/base/text/line_blocks.h"
#include "readers/perf_script/lines/header_line.h"

namespace traceconv::perf_script {

constexpr size_t kLongestLine = 1 << 20;

struct RecordBlock {
  Buffer carried;  // The start of the first record, from earlier blocks of lines.
  LineBlock lines;
  std::string_view text;  // The part of `lines` that follows it.
  uint64_t carried_offset = 0;
  uint64_t text_offset = 0;
  uint64_t first_line = 1;
  bool is_last = false;
  Columns columns;
};

class RecordBlocks {
 public:
  explicit RecordBlocks(ByteSource& text) : lines_(text, {.longest_line = kLongestLine}) {}

  bool has_ended() const { return has_ended_; }
  void next(RecordBlock& block);

 private:
  size_t start_of_last_record(std::string_view text) const;

  LineBlocks lines_;
  std::optional<Columns> columns_;
  Buffer carried_;
  uint64_t carried_offset_ = 0;
  uint64_t carried_line_ = 1;
  bool has_ended_ = false;
};

}  // namespace traceconv::perf_script
