#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace traceconv {

// The kernel's constant strings by address: trace_printk formats, and the text behind `char *` fields.
class PrintkStrings {
 public:
  static constexpr size_t kMaxSize = 1024;  // A longer string is cut.

  // `text` is tracefs's printk_formats: lines of `0xADDRESS : "TEXT"`.
  void add_lines(std::string_view text);

  bool empty() const { return strings_.empty(); }
  // Valid UTF-8, with the escapes undone.
  std::optional<std::string_view> find(uint64_t address) const;

 private:
  std::unordered_map<uint64_t, std::string> strings_;
};

}  // namespace traceconv
