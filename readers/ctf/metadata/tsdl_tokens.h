// The words of TSDL, the C-like language of CTF 1.8's metadata.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace traceconv::ctf {

// A copy reads on from the same place. The methods throw MetadataError.
class TsdlTokens {
 public:
  enum Kind : uint8_t { kEnd, kWord, kNumber, kQuoted, kSign };

  explicit TsdlTokens(std::string_view text) : text_(text) { advance(); }

  Kind kind() const { return kind_; }
  std::string_view peek() const { return token_; }
  size_t line() const;
  void advance();

  bool take(std::string_view token);
  void expect(std::string_view token);
  std::string_view word();
  std::string quoted();
  // With its sign, in two's complement.
  uint64_t number();
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  void skip_blanks();

  std::string_view text_;
  size_t at_ = 0;
  Kind kind_ = kEnd;
  std::string_view token_;
};

}  // namespace traceconv::ctf
