// `fuzz_replay --target=NAME [--FLAG=VALUE...] FILE...` runs each file through every variant of the target.
// Without a target it lists them.
#include <fmt/format.h>

#include <cstdio>

#include "converter/base/os/file.h"
#include "fuzz/targets.h"

namespace traceconv::fuzz {
namespace {

bool replay_file(const Target& target, const std::string& path) {
  // Said first, so that a crash or a hang has a name.
  fmt::print(stderr, "{}\n", path);
  const std::string bytes = File::open_regular(path).value().read_rest(SIZE_MAX).value();
  bool passed = true;
  for (size_t variant = 0; variant < target.variants; ++variant) {
    try {
      target.run(bytes, variant);
    } catch (const std::exception& error) {
      fmt::print(stderr, "  FAILED in variant {}: {}\n", variant, error.what());
      passed = false;
    }
  }
  return passed;
}

int replay(std::vector<std::string> words) {
  const std::optional<Target> target = choose_target(words);
  if (!target) return words.empty() ? 0 : 2;
  std::erase_if(words, [](const std::string& word) { return word.starts_with("--"); });
  require(!words.empty(), "there is no file to replay");
  bool passed = true;
  for (const std::string& path : words) passed &= replay_file(*target, path);
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace traceconv::fuzz

int main(int argc, char** argv) try {
  return traceconv::fuzz::replay({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
