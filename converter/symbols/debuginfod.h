// Downloads from debuginfod servers. The client library is loaded only if there are any, as it brings in libcurl.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace traceconv::symbols {

// Safe on any thread. Without URLs it does nothing at all.
class Debuginfod {
 public:
  enum class Artifact : uint8_t { kExecutable, kDebugInfo };

  explicit Debuginfod(const std::vector<std::string>& urls);

  // The path of the file in the client's cache, or no path. Throws MachineError if the library is not installed.
  std::vector<std::string> download(Artifact artifact, std::string_view build_id);
  // What went wrong first, other than that a server lacks a file; or nothing.
  std::string failure();

 private:
  void select_servers() const;

  std::string urls_;
  std::mutex mutex_;
  int error_ = 0;
  bool timed_out_ = false;
};

}  // namespace traceconv::symbols
