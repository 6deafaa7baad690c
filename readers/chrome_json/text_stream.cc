#include "readers/chrome_json/text_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "readers/chrome_json/losses.h"
#include "readers/chrome_json/tokens.h"

namespace traceconv::chrome_json {
namespace {

constexpr size_t kReadSize = size_t{64} << 10;

// Every byte of the file passes through here, so it counts sixteen at a time.
uint64_t count_line_breaks(std::string_view text) {
  using Lanes = unsigned char __attribute__((vector_size(16)));
  constexpr size_t kStep = 4 * sizeof(Lanes);
  constexpr size_t kStepsBeforeOverflow = 63;
  const auto breaks_at = [](const char* at) { return std::bit_cast<Lanes>(load<Lanes>(at) == '\n'); };
  uint64_t count = 0;
  while (text.size() >= kStep) {
    Lanes sums{};
    for (size_t steps = std::min(text.size() / kStep, kStepsBeforeOverflow); steps > 0; --steps) {
      const char* at = text.data();
      sums -= breaks_at(at) + breaks_at(at + 16) + breaks_at(at + 32) + breaks_at(at + 48);
      text.remove_prefix(kStep);
    }
    for (size_t lane = 0; lane < sizeof(Lanes); ++lane) count += sums[lane];
  }
  return count + std::count(text.begin(), text.end(), '\n');
}

}  // namespace

TextSpan TextSpan::of(std::string_view text) {
  const uint64_t line_breaks = count_line_breaks(text);
  return {text.size(), line_breaks, line_breaks == 0 ? text.size() : text.size() - text.rfind('\n') - 1};
}

std::string TextPosition::describe(std::string_view cause) const {
  return fmt::format("line {}, column {}: {}", line, column, cause);
}

std::string_view TextStream::look(size_t size) {
  if (text_.size() - at_ < size) {
    text_.drop_front(std::exchange(at_, 0));
    input_.read(text_, std::max(size - text_.size(), kReadSize));
    std::memset(text_.room(kTextPadding), 0, kTextPadding);
  }
  return text_.view().substr(at_);
}

void TextStream::consume(size_t size) {
  position_ = position_.after(TextSpan::of(text_.view().substr(at_, size)));
  at_ += size;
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
  if (!peek()) throw TextFault{kCutShort, position_, "the file ends too early"};
  throw TextFault{kDamaged, position_, std::string(cause)};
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
      in.repairs.report(losses_, place());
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
  return buffered.size() + input_.read(to, size - buffered.size()) == size;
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

}  // namespace traceconv::chrome_json
