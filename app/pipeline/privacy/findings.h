#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace traceconv {

enum class Private : uint8_t { kHostName, kCommandLine, kFolder, kEnvironment, kText, kBytes, kMetadata };

struct PrivateKind {
  std::string_view key;  // In JSON.
  std::string_view title;
};
constexpr std::array<PrivateKind, 7> kPrivateKinds{{
    {"host_names", "host names"},
    {"command_lines", "command lines"},
    {"folders", "paths with folders, which may name users"},
    {"environments", "environments"},
    {"texts", "texts in args, fields and labels"},
    {"raw_bytes", "blocks of raw bytes"},
    {"metadata", "texts in the trace's metadata"},
}};

// How much of each kind a trace holds.
struct PrivateFindings {
  static constexpr size_t kKeysKept = 6;

  std::array<uint64_t, kPrivateKinds.size()> counts{};
  std::array<std::vector<std::string>, kPrivateKinds.size()> first_keys;  // Under which they were found.

  void add(Private kind, std::string_view key = {}) {
    ++counts[static_cast<size_t>(kind)];
    std::vector<std::string>& keys = first_keys[static_cast<size_t>(kind)];
    if (keys.size() < kKeysKept && !key.empty() && std::find(keys.begin(), keys.end(), key) == keys.end())
      keys.emplace_back(key);
  }
};

}  // namespace traceconv
