// The text of a tokenized message: a printf format and its packed arguments. Both are untrusted.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace traceconv::pw_kernel {

// How well the arguments suit the format, best first.
enum class Fit : uint8_t {
  kExact,     // Nothing but zero padding follows them.
  kCut,       // They end early. A lost one shows as its conversion, and a cut string ends in "[...]".
  kLeftOver,  // There are more than the format takes.
};

struct Message {
  std::string text;  // Valid UTF-8.
  Fit fit = Fit::kExact;
  std::string_view format{};  // Set by Tokens, which owns it.
};

// `word_size` is the size of the target's long and pointer: 4 or 8.
Message format_message(std::string_view format, std::string_view arguments, size_t word_size);

}  // namespace traceconv::pw_kernel
