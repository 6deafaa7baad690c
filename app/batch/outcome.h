#pragma once

#include <set>
#include <string>

#include "app/pipeline/report.h"

namespace traceconv::batch {

// How one file went, in this run or an earlier one. All of it is read from the file's line of the report.
struct Outcome {
  // Throws simdjson::simdjson_error if the line is no report.
  explicit Outcome(std::string report_line);

  std::string line;
  ExitCode exit_code = ExitCode::kOk;
  std::string input;
  bool has_loss = false;
  bool lacks_names = false;               // Of any function.
  std::set<std::string> unnamed_modules;  // Those in which a function has no name, without their build ids.
  std::set<std::string> missing_symbols;  // Those for which no file was found, or one was refused.
};

}  // namespace traceconv::batch
