#include "readers/ctf/metadata/tsdl_tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "converter/base/text/text.h"
#include "readers/ctf/metadata/metadata.h"

namespace traceconv::ctf {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_word(char c) { return is_digit(c) || c == '_' || c == '$' || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); }

}  // namespace

size_t TsdlTokens::line() const { return 1 + std::ranges::count(text_.substr(0, at_), '\n'); }

void TsdlTokens::skip_blanks() {
  while (at_ < text_.size()) {
    const std::string_view rest = text_.substr(at_);
    if (static_cast<uint8_t>(rest.front()) <= ' ') {
      ++at_;
    } else if (rest.starts_with("//")) {
      at_ += std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      const size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos) throw MetadataError{"a comment has no end"};
      at_ += end + 2;
    } else {
      return;
    }
  }
}

void TsdlTokens::advance() {
  skip_blanks();
  const std::string_view rest = text_.substr(at_);
  size_t size = 0;
  if (rest.empty()) {
    kind_ = kEnd;
  } else if (is_in_word(rest.front())) {
    kind_ = is_digit(rest.front()) ? kNumber : kWord;
    while (size < rest.size() && is_in_word(rest[size])) ++size;
  } else if (rest.front() == '"' || rest.front() == '\'') {
    kind_ = kQuoted;
    for (size = 1; size < rest.size() && rest[size] != rest.front();) size += rest[size] == '\\' ? 2 : 1;
    if (size++ >= rest.size()) throw MetadataError{"a string has no end"};
  } else {
    kind_ = kSign;
    size = rest.starts_with("...") ? 3 : 1;
    if (rest.starts_with(":=")) size = 2;
  }
  token_ = rest.substr(0, size);
  at_ += size;
}

bool TsdlTokens::take(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void TsdlTokens::expect(std::string_view token) {
  if (!take(token)) fail_expecting(fmt::format("'{}'", token));
}

std::string_view TsdlTokens::word() {
  if (kind_ != kWord) fail_expecting("a name");
  const std::string_view found = token_;
  advance();
  return found;
}

std::string TsdlTokens::quoted() {
  std::string text;
  for (size_t at = 1; at + 1 < token_.size(); ++at) {
    const bool is_escaped = token_[at] == '\\';
    const char c = token_[is_escaped ? ++at : at];
    const size_t control = is_escaped ? std::string_view("abfnrtv").find(c) : std::string_view::npos;
    text += control == std::string_view::npos ? c : "\a\b\f\n\r\t\v"[control];
  }
  advance();
  return repair_utf8(text);
}

uint64_t TsdlTokens::number() {
  const bool is_negative = take("-");
  if (!is_negative) take("+");
  std::string_view digits = token_.substr(0, token_.find_last_not_of("uUlL") + 1);
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.starts_with("0x") || digits.starts_with("0X")) {
    base = 16;
    digits.remove_prefix(2);
  }
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (kind_ != kNumber || error != std::errc() || end != digits.data() + digits.size())
    fail_expecting("a number of at most 64 bits");
  advance();
  return is_negative ? 0 - value : value;
}

void TsdlTokens::fail_expecting(std::string_view what) const {
  throw MetadataError{kind_ == kEnd ? fmt::format("expected {}, but the text ends", what)
                                    : fmt::format("expected {}, not '{}'", what, printable(token_.substr(0, 40)))};
}

}  // namespace traceconv::ctf
