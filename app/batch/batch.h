#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "app/pipeline/convert.h"
#include "converter/base/os/audience.h"

namespace traceconv::batch {

struct Plan {
  std::vector<std::string> operands;  // Files and folders.
  std::string out_dir;
  std::string report_path;  // Not an input, if a folder holds it.
  Request each;             // Its memory is the whole batch's. It has no inputs or outputs, but their formats.
  std::vector<std::string> extensions;  // One for each format, which is added to the input's name.
  std::vector<std::string> includes;    // Globs. With any, only the files that match one are inputs.
  std::string options_text;             // Changes whenever the options would give other bytes.
  unsigned jobs = 0;                    // 0: one for each core.
  bool resume = false;
  bool skip_unknown = false;
  uint64_t shard = 0;
  uint64_t shards = 1;

  // Called when the output folder exists, before the first file, with those who may read all inputs.
  std::function<void(const Audience&)> on_start;
  // Called for each file that is converted, or fails, on any thread but one call at a time.
  std::function<void(const Report&, size_t done, size_t total)> on_file;
};

struct Result {
  std::vector<std::string> report_lines;  // One for each file, by name.
  size_t resumed = 0;
  size_t salvaged = 0;
  size_t failed = 0;
  size_t skipped = 0;
  size_t with_losses = 0;
  size_t with_missing_symbols = 0;
  std::map<std::string, size_t> missing_symbols;  // How many files lack each module's.
  std::string state_error;                        // Why some outputs are not known to be on disk.
  ExitCode exit_code = ExitCode::kOk;             // The first of 4, 1, 3 and 0 that any file had.
};

// Goes on after a file fails. Throws only when nothing can be done.
Result run(const Plan& plan, const FormatList& formats);

}  // namespace traceconv::batch
