// Turns blocks of text into rows. Each worker has its own.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "converter/base/input.h"
#include "readers/common/linux/text_fields.h"
#include "readers/perf_script/record_blocks.h"
#include "readers/perf_script/rows.h"
#include "readers/perf_script/stack_builder.h"

namespace traceconv::perf_script {

class RecordParser {
 public:
  RecordParser(const Input& input, const Workspace& workspace, const std::set<int64_t>& mapped_pids)
      : input_(input), workspace_(workspace), stack_(workspace, mapped_pids) {}

  void parse(const RecordBlock& block, ParsedBlock& to);

 private:
  struct Position {
    uint64_t offset = 0;
    uint64_t line = 0;
  };

  void parse_lines(std::string_view text, uint64_t offset);
  void parse_line(std::string_view line);
  void parse_unended_line(std::string_view line);
  bool add_stack_line(std::string_view line);
  void skip_line(std::string_view line);
  void refuse(Position first, std::string_view why);

  void open_record(const HeaderLine& header);
  ParsedRow start_row(const HeaderLine& header);
  void close_record();
  void close_last_record();
  void add_tracepoint_fields(std::string_view body, ParsedRow& parsed);
  void add_other_columns(const Payload& payload);
  std::string_view utf8(std::string_view text);
  Place place(Position position) const { return input_.place(position.offset); }

  const Input& input_;
  Workspace workspace_;
  StackBuilder stack_;
  TextFields fields_;
  std::string scratch_;
  std::string joined_;

  ParsedBlock* to_ = nullptr;
  Columns columns_;
  Position at_;
  bool is_after_side_record_ = false;
  bool is_last_line_open_ = false;
  bool is_stack_broken_ = false;  // Frames now have no record, even where records have no header.

  // The open record.
  std::optional<HeaderLine> header_;
  Position header_at_;
  bool is_header_padded_ = false;  // perf pads the name only if no stack follows.
  bool has_stack_ = false;
  Payload payload_;

  std::string event_;
  std::optional<RecordType> tracepoint_;  // If `event_` is one.
};

}  // namespace traceconv::perf_script
