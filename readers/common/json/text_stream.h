// The file as text, for the ordered thread: it knows its line and column, and reads one value at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/text/text_source.h"
#include "converter/ir/losses.h"
#include "converter/ir/value.h"
#include "readers/common/json/tokens.h"

namespace traceconv::json {

// How far some text moves a position.
struct TextSpan {
  uint64_t bytes = 0;
  uint64_t line_breaks = 0;
  uint64_t last_line_bytes = 0;

  static TextSpan of(std::string_view text);
};

struct TextPosition {
  uint64_t offset = 0;
  uint64_t line = 1;
  uint64_t column = 1;  // In bytes.

  TextPosition after(const TextSpan& span) const {
    return {offset + span.bytes, line + span.line_breaks, (span.line_breaks == 0 ? column : 1) + span.last_line_bytes};
  }
  std::string describe(std::string_view cause) const;  // "line 3, column 7: CAUSE"
};

// Why the text cannot be read any further.
struct TextFault {
  enum Kind : uint8_t { kCutShort, kDamaged };

  Kind kind;
  TextPosition position;
  std::string cause;
};

// The methods that parse skip white space first, and throw TextFault.
class TextStream {
 public:
  // value() skips a larger one.
  static constexpr size_t kMaxValueSize = size_t{8} << 20;

  TextStream(Input& input, Losses& losses, const RepairLosses& repair_losses);

  const TextPosition& position() const { return position_; }
  Place place() const { return input_.place(position_.offset); }
  // What is buffered: at least `size` bytes, unless the file ends first.
  std::string_view look(size_t size);
  void consume(size_t size);
  void skip_byte_order_mark();

  // The next byte that is no white space; nothing at the end.
  std::optional<char> peek();
  bool take(char token);
  // Takes the comma before a member or an item; or else `closer`, and returns false.
  bool more(char closer);
  std::string key();
  // Valid until the next call. Nothing if it is too large.
  std::optional<Value> value();
  // Passes a value of any size, and checks little of it.
  void skip_value();
  [[noreturn]] void fail(std::string_view cause);
  // Returns false if the file ends first.
  bool skip_to(std::string_view wanted);

  // For who reads ahead without regard to the position. Returns false at the end of the file.
  bool read_raw(Buffer& to, size_t size);
  // The input, if the text lies in it as it is and can be read at any offset. Else null.
  const Input* file() const { return source_ == nullptr ? &input_ : nullptr; }
  // As read_raw(), for who reads from file() instead.
  bool skip_raw(size_t size);
  // Goes on at `position`, with `unread` and then what read_raw() has not returned.
  void resume(std::string_view unread, const TextPosition& position);

 private:
  size_t fetch(Buffer& to, size_t size);
  void skip_large_value();

  Input& input_;
  std::unique_ptr<ByteSource> source_;  // Null for a file().
  uint64_t file_offset_ = 0;
  Losses& losses_;
  const RepairLosses repair_losses_;
  Buffer text_;
  size_t at_ = 0;
  TextPosition position_;
  std::vector<uint32_t> index_;
  Buffer value_;
};

}  // namespace traceconv::json
