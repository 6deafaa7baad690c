// The start of an input, with the questions that tell foreign formats apart.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "converter/base/input.h"

namespace traceconv {

class ForeignHead {
 public:
  explicit ForeignHead(const Input& input);

  bool starts(std::string_view prefix) const { return bytes.starts_with(prefix) || text_.starts_with(prefix); }
  bool has(std::string_view part) const { return text_.find(part) != text_.npos; }
  // Whether it is a JSON object with that key, and with none that a Chrome trace has.
  bool key(std::string_view name) const;
  // Whether one of the first lines matches a POSIX extended regular expression.
  bool has_line(const char* pattern) const;

  std::string_view bytes;

 private:
  Buffer storage_;
  std::string_view text_;
  std::vector<std::string_view> keys_;
};

}  // namespace traceconv
