// Finds the traces in a folder or an archive. Each is a file named `metadata`, and the streams beside it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "converter/base/input.h"
#include "converter/ir/reader.h"

namespace traceconv::ctf {

// It holds no descriptor, as a trace may have thousands of streams.
struct TraceFile {
  std::string name;  // Below the input.
  uint64_t size = 0;
  std::string path;  // For messages, and to open it unless it is in an archive.
  std::shared_ptr<const Archive> archive{};
  uint64_t offset_in_archive = 0;

  // Appends up to `bytes`; fewer only at `size`. Safe on any thread.
  void read_at(uint64_t offset, Buffer& to, uint64_t bytes) const;
};

struct TraceFiles {
  TraceFile metadata;
  std::vector<TraceFile> streams;  // By name.
};

// Sure for the folder of a trace or of an LTTng session. Maybe for a folder whose only subfolder leads to one.
Match match_folder(const std::string& path);

// By name. Throws InputError if there is none.
std::vector<TraceFiles> find_traces(const Input& input);

}  // namespace traceconv::ctf
