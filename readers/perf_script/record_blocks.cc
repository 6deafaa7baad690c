#include "readers/perf_script/record_blocks.h"

#include "readers/perf_script/lines/frame_line.h"
#include "readers/perf_script/lines/words.h"

namespace traceconv::perf_script {

void RecordBlocks::next(RecordBlock& block) {
  // A larger record is cut here, and its other lines then belong to none.
  constexpr size_t kLargestRecord = 8 << 20;
  block.carried = std::exchange(carried_, {});
  block.carried_offset = carried_offset_;
  block.first_line = carried_line_;
  for (;;) {
    block.text_offset = lines_.offset();
    block.is_last = has_ended_ = !lines_.next(block.lines);
    const std::string_view text = block.text = block.lines.text();
    if (!columns_) columns_ = learn_columns(text);
    block.columns = columns_.value_or(Columns());
    NumberedLine first;
    if (!block.lines.next(first)) return;

    size_t cut = start_of_last_record(text);
    if (cut == scan::kNotFound && block.carried.size() < kLargestRecord) {
      block.carried.append(text);
      continue;
    }
    if (cut == scan::kNotFound) cut = text.rfind('\n') + 1;
    block.text = text.substr(0, cut);
    carried_.append(text.substr(cut));
    carried_offset_ = block.text_offset + cut;
    carried_line_ = first.number + count_byte(block.text, '\n');
    return;
  }
}

// Only whole lines are judged, so the end of a cut file is always in the last block.
size_t RecordBlocks::start_of_last_record(std::string_view text) const {
  for (size_t end = text.rfind('\n') + 1; end != 0;) {
    const size_t start = text.substr(0, end - 1).rfind('\n') + 1;
    std::string_view rest = text.substr(start);
    const std::string_view line = take_line(rest);
    if (without_trailing_blanks(line).empty() || is_comment(line)) return end;
    const bool may_be_header = columns_ && !line.starts_with('\t') && !parse_source_line(line);
    if (may_be_header && parse_header(line, *columns_)) return start;
    end = start;
  }
  return scan::kNotFound;
}

}  // namespace traceconv::perf_script
