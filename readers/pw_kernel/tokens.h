// The texts behind the tokens that name spans.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/pw_kernel/message.h"

namespace traceconv::pw_kernel {

class Tokens {
 public:
  // Takes the entries of the default domain from a .pw_tokenizer.entries section, in either byte order. It resumes
  // after damage, and returns the number of damaged places.
  uint64_t add_section(std::string_view bytes);

  // Of texts that share the token, the one that suits the arguments best. Nothing if the token is unknown.
  std::optional<Message> format(uint32_t token, std::string_view arguments, size_t word_size) const;

  size_t memory() const { return memory_; }

 private:
  // Returns the entry's size, or 0 if `bytes` do not start with one.
  size_t add_entry(std::string_view bytes);

  std::map<uint32_t, std::vector<std::string>> texts_;
  size_t memory_ = 0;
};

}  // namespace traceconv::pw_kernel
