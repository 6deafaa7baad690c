#pragma once

#include <string>
#include <string_view>

#include "app/pipeline/privacy/findings.h"
#include "converter/ir/attributes.h"

namespace traceconv {

// Whether Linux's tracepoints have a thread's name or state under this key.
bool is_thread_key(std::string_view key);

// Keeps numbers, and the few texts that are known to name code, threads or units. Any other text goes with its key.
class ValueRedaction {
 public:
  // The texts that it drops count as `text_kind`.
  ValueRedaction(PrivateFindings& findings, Private text_kind) : findings_(findings), text_kind_(text_kind) {}

  void add(const Attribute& attribute, Buffer& to);

  // Without folders. Both are valid until the next call.
  std::string_view name(std::string_view text);
  std::string_view path(std::string_view text);

 private:
  enum class Text : uint8_t { kDrop, kName, kPath, kHexNumber };

  static Text rule_of(const Attribute& attribute);
  // False if nothing of the value is left.
  bool add_value(std::string_view key, const Value& value, Text rule, Buffer& to);
  bool add_items(std::string_view key, const Value& container, Text rule, Buffer& to);
  bool drop(Private kind, std::string_view key);

  PrivateFindings& findings_;
  Private text_kind_;
  std::string scratch_;
};

}  // namespace traceconv
