// What the commands print. Text from a trace or a path always goes through printable().
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "app/cli/arguments.h"
#include "app/pipeline/report.h"

namespace traceconv::cli {

// To standard output. Throws MachineError.
void print(std::string_view text);
// One line to standard error, after "traceconv: ".
void say(std::string_view message);

enum class Verbosity : uint8_t { kQuiet, kNormal, kVerbose };
Verbosity verbosity_of(const Arguments& arguments);

// The losses, then the error or what was written. kQuiet prints only damage and the error.
void say_outcome(const Report& report, Verbosity verbosity, bool says_nothing_written = true);
// Its message, after what a plugin printed on the way.
void say_error(const Report& failure);

// A bar on standard error, if that is a terminal and the work takes long enough to need one.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  // `fraction` is negative when unknown. Cheap when nothing is due.
  void show(std::string_view activity, double fraction, uint64_t count, std::string_view things);
  void erase();

 private:
  bool enabled_;
  bool visible_ = false;
  int64_t due_ms_;
};

}  // namespace traceconv::cli
