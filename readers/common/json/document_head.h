// For telling JSON formats apart: the members of the object that an input starts with, as far as its head shows them.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "converter/base/input.h"

namespace traceconv::json {

// Whether one of an object's own keys makes it a Chrome trace, or an event of one.
bool has_chrome_trace_key(const std::vector<std::string_view>& keys);

// A Chrome trace may have any other key as well, so it shows no members here.
class DocumentHead {
 public:
  explicit DocumentHead(const Input& input);

  // The text from the start of that member's value to the end of the head. Empty if there is no such member.
  std::string_view value(std::string_view key) const;
  // Whether that member is an object with one of the `inner` keys, or an array that starts with such an object.
  bool has(std::string_view key, std::initializer_list<std::string_view> inner) const;
  // The key whose value runs past the head, and hides the keys after it. Empty if the head has the whole input.
  std::string_view open_key() const { return is_full_ && !keys_.empty() ? keys_.back() : std::string_view(); }

 private:
  bool is_full_;
  Buffer storage_;
  std::string_view text_;
  std::vector<std::string_view> keys_;
};

}  // namespace traceconv::json
