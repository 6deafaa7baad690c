// What the commands print. Text from a trace or a path always goes through printable().
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "app/pipeline/report.h"

namespace traceconv::cli {

// To standard output. Throws MachineError.
void print(std::string_view text);
// One line to standard error, after "traceconv: ".
void say(std::string_view message);

std::string describe_loss_line(const Loss& loss);
// The losses, then the error or what was written. When `quiet`, only damage and the error.
void say_outcome(const Report& report, bool quiet, bool says_nothing_written = true);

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
