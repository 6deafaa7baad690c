#include "readers/common/json/array_pieces.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>

namespace traceconv::json {
namespace {

constexpr size_t kPieceSize = size_t{128} << 10;

// A bit for each of 64 bytes that is a bracket, a quote or a backslash.
uint64_t structure_bits(const char* text) {
  using Block = unsigned char __attribute__((vector_size(16)));
  uint64_t bits = 0;
  for (size_t at = 0; at < 64; at += sizeof(Block)) {
    const auto block = load<Block>(text + at);
    const Block lower = block | 0x20;
    const auto halves =
        std::bit_cast<std::array<uint64_t, 2>>((lower == '{') | (lower == '}') | (block == '"') | (block == '\\'));
    const auto gather = [](uint64_t half) { return (half & 0x8040201008040201) * 0x0101010101010101 >> 56; };
    bits |= (gather(halves[0]) | gather(halves[1]) << 8) << at;
  }
  return bits;
}

struct WholeItems {
  size_t size = 0;
  bool reach_closer = false;
};

// `text` starts between two items, and is padded.
WholeItems find_whole_items(std::string_view text) {
  size_t depth = 0;
  size_t item_end = 0;
  size_t escaped = SIZE_MAX;
  bool in_string = false;
  for (size_t block = 0; block < text.size(); block += 64) {
    uint64_t bits = structure_bits(text.data() + block);
    if (text.size() - block < 64) bits &= (uint64_t{1} << (text.size() - block)) - 1;
    for (; bits != 0; bits &= bits - 1) {
      const size_t at = block + std::countr_zero(bits);
      const char c = text[at];
      if (in_string) {
        if (at == escaped) continue;
        if (c == '\\') escaped = at + 1;
        in_string = c != '"';
        if (!in_string && depth == 0) item_end = at + 1;
      } else if (c == '"') {
        in_string = true;
      } else if (c == '[' || c == '{') {
        ++depth;
      } else if (c != '\\') {
        if (depth == 0) return {at, true};
        if (--depth == 0) item_end = at + 1;
      }
    }
  }
  // Bare words may follow the last item that has brackets or quotes.
  std::string_view words = text.substr(item_end);
  if (depth != 0 || in_string) words = words.substr(0, words.find_first_of("[{\""));
  const size_t gap = words.find_last_of(", \n");
  return {gap == words.npos ? item_end : item_end + gap + 1};
}

}  // namespace

TextFault ArrayPiece::fault_at(const char* at, std::string_view cause) const {
  return {TextFault::kDamaged, position.after(TextSpan::of({text.data(), at})), std::string(cause)};
}

void ArrayCutter::cut(ArrayPiece& piece) {
  std::string_view text;
  WholeItems items;
  size_t size = kPieceSize;
  for (;; size *= 2) {
    text = text_.look(size).substr(0, size);
    items = find_whole_items(text);
    if (items.size != 0 || items.reach_closer || text.size() < size || size >= TextStream::kMaxValueSize) break;
  }
  piece.position = text_.position();
  piece.text.clear();
  piece.text.append(text.substr(0, items.size));
  piece.text.push(',');
  std::memset(piece.text.room(kTextPadding), 0, kTextPadding);
  text_.consume(items.size);

  if (items.reach_closer) {
    if (!text_.take(']')) fault_ = {TextFault::kDamaged, text_.position(), "expected ',' or ']'"};
  } else if (text.size() < size) {
    fault_ = {TextFault::kCutShort, text_.position(), "the file ends inside a list"};
  } else if (items.size == 0) {
    fault_ = {TextFault::kDamaged, text_.position(), "an item of a list does not end within 8 MiB"};
  }
  is_over_ = items.reach_closer || fault_;
}

void ArrayCutter::check_end() const {
  if (fault_) throw TextFault(*fault_);
}

std::optional<Tokens> ItemWalker::scan_item(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(", \n\r\t")));
  if (rest.empty()) return std::nullopt;
  const ScannedValue scanned = scan_value(rest, index_);
  if (scanned.status == ScannedValue::Status::kCutShort) throw SyntaxError{rest.data(), "this value does not end"};
  if (scanned.status == ScannedValue::Status::kInvalid) throw SyntaxError{rest.data() + scanned.end, scanned.cause};
  return Tokens(std::exchange(rest, rest.substr(scanned.end)), index_.data(), scanned);
}

}  // namespace traceconv::json
