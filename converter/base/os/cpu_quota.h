// A container often sees all of its host's cores, but may use the time of only a few.
#pragma once

#include <optional>
#include <string>

namespace traceconv {

// The lowest quota of this process's control group and those above it, in cores, rounded up. Both versions of cgroups
// are read, where they are usually mounted below `root`.
std::optional<unsigned> cpu_quota(const std::string& root = "");

}  // namespace traceconv
