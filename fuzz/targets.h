// The parsers that are fuzzed. docs/fuzzing.md says how to run them.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace traceconv::fuzz {

struct Target {
  std::string name;
  // Returns for any bytes; whatever it throws is a finding. `variant` chooses the writer and the options.
  std::function<void(std::string_view bytes, size_t variant)> run;
  size_t variants = 1;
};

// The target that `words` name as --target=NAME. A reader takes its own flags from them, as --FLAG=VALUE.
// If they name none, it prints every target's name.
std::optional<Target> choose_target(const std::vector<std::string>& words);

// Throws std::logic_error, saying `what` is wrong, unless it `holds`.
void require(bool holds, std::string_view what);

}  // namespace traceconv::fuzz
