// The parsers that are fuzzed. docs/fuzzing.md says how to run them.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace traceconv::fuzz {

struct Target {
  std::string_view name;
  // Returns for any bytes; whatever it throws is a finding. `variant` chooses the writer and the options.
  void (*run)(std::string_view bytes, size_t variant);
  size_t variants = 1;
};

std::span<const Target> all_targets();

// Throws std::logic_error, saying `what` is wrong, unless it `holds`.
void require(bool holds, std::string_view what);

}  // namespace traceconv::fuzz
