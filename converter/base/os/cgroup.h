// A container often sees all of its host's cores and memory, but may use only a part.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace traceconv {

// Each is the lowest limit of this process's control group and those above it. Both versions of cgroups are read, where
// they are usually mounted below `root`.

// In cores, rounded up.
std::optional<unsigned> cpu_quota(const std::string& root = "");
// In bytes.
std::optional<uint64_t> memory_limit(const std::string& root = "");

}  // namespace traceconv
