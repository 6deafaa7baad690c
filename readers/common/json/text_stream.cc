#include "readers/common/json/text_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "converter/base/text/line_blocks.h"

namespace traceconv::json {
namespace {

constexpr size_t kReadSize = size_t{64} << 10;

}  // namespace

TextSpan TextSpan::of(std::string_view text) {
  const uint64_t line_breaks = count_byte(text, '\n');
  return {text.size(), line_breaks, line_breaks == 0 ? text.size() : text.size() - text.rfind('\n') - 1};
}

std::string TextPosition::describe(std::string_view cause) const {
  return fmt::format("line {}, column {}: {}", line, column, cause);
}

TextStream::TextStream(Input& input, Losses& losses, const RepairLosses& repair_losses)
    : input_(input), losses_(losses), repair_losses_(repair_losses) {
  Buffer converted;
  text_head(input, converted);
  if (!input.seekable() || input.position() != 0 || !converted.empty()) source_ = open_text(input, BareReturns::kStay);
}

size_t TextStream::fetch(Buffer& to, size_t size) {
  if (source_ != nullptr) return append_from(*source_, to, size);
  const size_t got = input_.read_at(file_offset_, to, size);
  input_.set_progress(file_offset_ += got);
  return got;
}

std::string_view TextStream::look(size_t size) {
  if (text_.size() - at_ < size) {
    text_.drop_front(std::exchange(at_, 0));
    fetch(text_, std::max(size - text_.size(), kReadSize));
    std::memset(text_.room(kTextPadding), 0, kTextPadding);
  }
  return text_.view().substr(at_);
}

void TextStream::consume(size_t size) {
  position_ = position_.after(TextSpan::of(text_.view().substr(at_, size)));
  at_ += size;
}

void TextStream::skip_byte_order_mark() {
  const std::string_view text = look(sizeof(char32_t));
  consume(text.size() - without_byte_order_mark(text).size());
}

std::optional<char> TextStream::peek() {
  for (std::string_view text = look(1); !text.empty(); text = look(1)) {
    const size_t spaces = std::find_if_not(text.begin(), text.end(), is_json_space) - text.begin();
    if (spaces != 0) consume(spaces);
    if (spaces < text.size()) return text[spaces];
  }
  return std::nullopt;
}

bool TextStream::take(char token) {
  if (peek() != token) return false;
  consume(1);
  return true;
}

bool TextStream::more(char closer) {
  while (take(',')) continue;
  return !take(closer);
}

void TextStream::fail(std::string_view cause) {
  if (!peek()) throw TextFault{TextFault::kCutShort, position_, "the file ends too early"};
  throw TextFault{TextFault::kDamaged, position_, std::string(cause)};
}

std::string TextStream::key() {
  const std::optional<Value> name = peek() == '"' ? value() : std::nullopt;
  if (!name) fail("expected a key in quotes");
  if (!take(':')) fail("expected ':' after a key");
  return std::string(name->bytes);
}

std::optional<Value> TextStream::value() {
  peek();
  for (size_t size = 1; size <= kMaxValueSize;) {
    const std::string_view text = look(size);
    const ScannedValue scanned = scan_value(text.substr(0, kMaxValueSize), index_);
    if (scanned.status == ScannedValue::Status::kCutShort && text.size() >= size) {
      size = text.size() >= kMaxValueSize ? SIZE_MAX : std::min(2 * text.size(), kMaxValueSize);
      continue;
    }
    try {
      if (scanned.status != ScannedValue::Status::kWhole) throw SyntaxError{text.data() + scanned.end, scanned.cause};
      Tokens in(text, index_.data(), scanned);
      value_.clear();
      in.copy_value(value_);
      in.repairs.report(repair_losses_, losses_, place());
    } catch (const SyntaxError& error) {
      consume(error.at - text.data());
      fail(error.cause);
    }
    consume(scanned.end);
    return ValueReader(value_.view()).value();
  }
  skip_large_value();
  return std::nullopt;
}

void TextStream::skip_value() {
  const char first = peek().value_or('\0');
  first == '[' || first == '{' || first == '"' ? skip_large_value() : void(value());
}

void TextStream::skip_large_value() {
  int64_t depth = 0;
  bool in_string = false;
  bool escaped = false;
  for (std::string_view text = look(1); !text.empty(); text = look(1)) {
    for (size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      if (std::exchange(escaped, false)) continue;
      escaped = in_string && c == '\\';
      in_string ^= c == '"';
      if (in_string) continue;
      depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
      if (depth <= 0) return consume(i + 1);
    }
    consume(text.size());
  }
  fail("expected a closing bracket");
}

bool TextStream::skip_to(std::string_view wanted) {
  for (std::string_view text = look(wanted.size()); text.size() >= wanted.size(); text = look(wanted.size())) {
    const size_t found = text.find(wanted);
    consume(found != text.npos ? found : text.size() - wanted.size() + 1);
    if (found != text.npos) return true;
  }
  return false;
}

bool TextStream::read_raw(Buffer& to, size_t size) {
  const std::string_view buffered = text_.view().substr(at_, size);
  to.append(buffered);
  at_ += buffered.size();
  return buffered.size() + fetch(to, size - buffered.size()) == size;
}

bool TextStream::skip_raw(size_t size) {
  const size_t buffered = std::min(size, text_.size() - at_);
  const uint64_t skipped = std::min<uint64_t>(size - buffered, input_.size() - file_offset_);
  at_ += buffered;
  input_.set_progress(file_offset_ += skipped);
  return buffered + skipped == size;
}

void TextStream::resume(std::string_view unread, const TextPosition& position) {
  position_ = position;
  if (unread.size() <= at_) {
    at_ -= unread.size();
    store_bytes(text_.data() + at_, unread);
    return;
  }
  Buffer text;
  text.append(unread);
  text.append(text_.view().substr(std::exchange(at_, 0)));
  std::memset(text.room(kTextPadding), 0, kTextPadding);
  text_.swap(text);
}

}  // namespace traceconv::json
