#include "app/formats/foreign_head.h"

#include <regex.h>

#include <algorithm>
#include <stdexcept>

#include "converter/base/text/text.h"
#include "converter/base/text/text_source.h"
#include "readers/common/json/document_head.h"
#include "readers/common/json/token_index.h"

namespace traceconv {

ForeignHead::ForeignHead(const Input& input) : bytes(input.head()), text_(trim(text_head(input, storage_))) {
  keys_ = json::keys_of_object(text_);
  if (json::has_chrome_trace_key(keys_)) keys_.clear();
}

bool ForeignHead::key(std::string_view name) const { return std::ranges::find(keys_, name) != keys_.end(); }

bool ForeignHead::has_line(const char* pattern) const {
  constexpr int kLines = 100;
  constexpr size_t kLongestLine = 1024;
  regex_t regex;
  if (regcomp(&regex, ("^" + std::string(pattern) + "\r?$").c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    throw std::logic_error("cannot compile " + std::string(pattern));
  bool is_found = false;
  std::string_view rest = text_;
  for (int i = 0; i < kLines && !rest.empty() && !is_found; ++i) {
    const std::string line(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    is_found = line.size() <= kLongestLine && regexec(&regex, line.c_str(), 0, nullptr, 0) == 0;
  }
  regfree(&regex);
  return is_found;
}

}  // namespace traceconv
