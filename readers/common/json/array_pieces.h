// An array of any size, as pieces of whole items that workers can parse.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "readers/common/json/text_stream.h"

namespace traceconv::json {

struct ArrayPiece {
  // Items and commas. It ends with a comma, and kTextPadding zeros follow.
  Buffer text;
  TextPosition position;

  TextFault fault_at(const char* at, std::string_view cause) const;
};

// For the ordered thread. It follows only brackets and strings, and cuts at places that depend on the text alone.
class ArrayCutter {
 public:
  // `text` is behind the opening bracket.
  explicit ArrayCutter(TextStream& text) : text_(text) {}

  bool more() const { return !is_over_; }
  // The piece may have no items.
  void cut(ArrayPiece& piece);
  // Throws TextFault unless the last piece ended at the closing bracket. Call it once the pieces have been used.
  void check_end() const;

 private:
  TextStream& text_;
  bool is_over_ = false;
  std::optional<TextFault> fault_;
};

// Walks the items of pieces. Keep one for each thread.
class ItemWalker {
 public:
  // `read(Tokens&)` must take one value. Returns the fault that ended the walk, if any.
  template <typename Read>
  std::optional<TextFault> walk(const ArrayPiece& piece, Repairs& repairs, Read read) {
    const std::string_view text = piece.text.view();
    try {
      if (const uint32_t* index = fast_index_.build(text)) {
        Tokens in(text, index);
        while (in.take(',')) continue;
        while (in.position() != text.data() + text.size()) {
          read(in);
          if (in.peek() != ',') in.fail("expected ',' or ']'");
          while (in.take(',')) continue;
        }
        repairs.bits |= in.repairs.bits;
        return std::nullopt;
      }
      std::string_view rest = text;
      while (std::optional<Tokens> in = scan_item(rest)) {
        read(*in);
        repairs.bits |= in->repairs.bits;
      }
      return std::nullopt;
    } catch (const SyntaxError& error) {
      return piece.fault_at(error.at, error.cause);
    }
  }

 private:
  // Takes the next item off `rest`.
  std::optional<Tokens> scan_item(std::string_view& rest);

  FastIndex fast_index_;
  std::vector<uint32_t> index_;
};

}  // namespace traceconv::json
