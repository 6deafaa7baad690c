#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "converter/base/buffer.h"
#include "converter/base/text/text.h"

namespace traceconv {

// Writes one line of JSON, placing the commas. For reports and listings, not for hot loops.
class JsonBuilder {
 public:
  JsonBuilder& begin_object() { return open('{'); }
  JsonBuilder& end_object() { return close('}'); }
  JsonBuilder& begin_array() { return open('['); }
  JsonBuilder& end_array() { return close(']'); }

  JsonBuilder& key(std::string_view name) {
    value(name);
    text_.append(": ");
    after_value_ = false;
    return *this;
  }

  // Bad UTF-8 is repaired.
  JsonBuilder& value(std::string_view string) {
    raw({});
    append_json_string(text_, repair_utf8(string));
    return *this;
  }
  template <std::integral Number>
  JsonBuilder& value(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      return raw(number ? "true" : "false");
    } else {
      return raw(std::to_string(number));
    }
  }
  template <typename T>
  JsonBuilder& value(const std::optional<T>& optional) {
    return optional ? value(*optional) : raw("null");
  }
  // A value that is JSON already.
  JsonBuilder& raw(std::string_view json) {
    if (after_value_) text_.append(", ");
    text_.append(json);
    after_value_ = true;
    return *this;
  }

  template <typename T>
  JsonBuilder& member(std::string_view name, const T& item) {
    return key(name).value(item);
  }

  std::string_view text() const { return text_.view(); }

 private:
  JsonBuilder& open(char bracket) {
    raw({&bracket, 1});
    after_value_ = false;
    return *this;
  }
  JsonBuilder& close(char bracket) {
    text_.push(bracket);
    after_value_ = true;
    return *this;
  }

  Buffer text_;
  bool after_value_ = false;
};

}  // namespace traceconv
