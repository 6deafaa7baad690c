// `fuzz_replay FOLDER` runs each file of FOLDER/TARGET/ through every variant of that target.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "converter/base/os/file.h"
#include "fuzz/targets.h"

namespace traceconv::fuzz {
namespace {

namespace fs = std::filesystem;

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

bool replay_folder(const fs::path& root) {
  const std::span<const Target> targets = all_targets();
  size_t files = 0;
  bool passed = true;
  for (const fs::directory_entry& folder : fs::directory_iterator(root)) {
    if (!folder.is_directory()) continue;
    const std::string name = folder.path().filename();
    const auto target = std::find_if(targets.begin(), targets.end(), [&](const Target& t) { return t.name == name; });
    require(target != targets.end(), "there is no target named " + name);
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      passed &= replay_file(*target, file.path());
      ++files;
    }
  }
  require(files != 0, "there is no file to replay");
  return passed;
}

}  // namespace
}  // namespace traceconv::fuzz

int main(int argc, char** argv) try {
  traceconv::fuzz::require(argc == 2, "usage: fuzz_replay FOLDER");
  return traceconv::fuzz::replay_folder(argv[1]) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
