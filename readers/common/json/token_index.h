// Finds where the tokens of JSON text start: brackets, commas, colons, strings and bare words.
// simdjson does it for a whole window at once; a slower scanner does it for what simdjson refuses.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace traceconv::json {

// This many bytes after a text must be readable.
constexpr size_t kTextPadding = 64;

inline bool is_json_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

class FastIndex {
 public:
  FastIndex();
  ~FastIndex();

  // The offset of each token, and then the size of the text. Null if the text is not UTF-8, has a control character
  // in a string, or ends inside one. It does not check the grammar.
  const uint32_t* build(std::string_view text);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

struct ScannedValue {
  enum class Status : uint8_t { kWhole, kCutShort, kInvalid };

  Status status = Status::kWhole;
  size_t end = 0;  // After the value, or at the fault.
  const char* cause = "";
  bool has_control = false;  // Unescaped, in a string.
  bool has_bare_quote = false;
  bool is_hollow = false;  // The arrays and objects in it are indexed as if they were empty.
};

// Scans the value that `text` starts with. `index` gets the offset of each token, and then `end`. It checks the
// grammar, but for bare words, escapes and encoding, and allows a comma before a closing bracket, and
// pairs of unescaped quotes in a member's string. A value of more than `most_tokens` is made hollow.
ScannedValue scan_value(std::string_view text, std::vector<uint32_t>& index, size_t most_tokens = SIZE_MAX);

// The keys of the object that `text` starts with, as they are written and as far as `text` shows them.
std::vector<std::string_view> keys_of_object(std::string_view text);

}  // namespace traceconv::json
