// Cuts text into blocks of whole lines, which workers may then parse.
#pragma once

#include <cstdint>
#include <string_view>

#include "converter/base/text/text_source.h"

namespace traceconv {

struct NumberedLine {
  std::string_view text;  // Without a byte-order mark, and without LF or CR LF.
  uint64_t offset = 0;
  uint64_t number = 0;
  bool has_end = true;  // The last line may lack it.
};

class LineBlock {
 public:
  std::string_view text() const { return text_.view(); }

  bool next(NumberedLine& line) {
    if (rest_.empty()) return false;
    std::string_view text = rest_.substr(0, rest_.find(line_end_));
    const bool has_return = line_end_ == '\n' && text.ends_with('\r');
    line = {{}, offset_ + (text.data() - text_.data()), number_++, text.size() < rest_.size() || has_return};
    rest_.remove_prefix(text.size() < rest_.size() ? text.size() + 1 : text.size());
    if (has_return) text.remove_suffix(1);
    line.text = without_byte_order_mark(text);
    return true;
  }

 private:
  friend class LineBlocks;

  Buffer text_;
  std::string_view rest_;
  uint64_t offset_ = 0;
  uint64_t number_ = 0;  // Of the line at `rest_`.
  char line_end_ = '\n';
};

// for (LineBlock block; blocks.next(block);) for (NumberedLine line; block.next(line);) ...
class LineBlocks {
 public:
  struct Options {
    size_t longest_line = 0;  // Of a longer line, only so much is kept that it is seen to be longer.
    uint64_t offset = 0;      // Where the text starts in its file.
    uint64_t number = 1;
    char line_end = '\n';
  };

  LineBlocks(ByteSource& text, const Options& options) : text_(text), next_(options) {}

  // Where blocks end depends on the text alone.
  bool next(LineBlock& block);
  uint64_t offset() const { return next_.offset; }  // Of the next block.

 private:
  ByteSource& text_;
  Options next_;
  Buffer carried_;  // What was read behind the last block.
  bool has_ended_ = false;
};

// As std::count, but sixteen bytes at a time.
uint64_t count_byte(std::string_view text, char byte);

}  // namespace traceconv
