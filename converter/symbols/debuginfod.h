// Downloads from debuginfod servers. The client library is loaded on first use, as it brings in all of libcurl.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace traceconv::symbols {

enum class Artifact : uint8_t { kExecutable, kDebugInfo };

// The path of the file in the client's cache, or no path. Without `urls` it does nothing at all.
// Throws MachineError if the library is not installed. Safe on any thread.
std::vector<std::string> download(const std::vector<std::string>& urls, Artifact artifact, std::string_view build_id);

}  // namespace traceconv::symbols
