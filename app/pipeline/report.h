#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/pipeline/contents/contents.h"
#include "converter/base/worker_pool.h"
#include "converter/ir/losses.h"

namespace traceconv {

enum class ExitCode : uint8_t { kOk = 0, kBadInput = 1, kUsage = 2, kSalvaged = 3, kMachine = 4, kRegressed = 5 };

// A plugin failed, after it printed `details`, such as a traceback.
class PluginError : public InputError {
 public:
  PluginError(std::string_view subject, std::string_view cause, std::vector<std::string> lines)
      : InputError(subject, cause, error_id::kPluginFailed), details(std::move(lines)) {}

  std::vector<std::string> details;
};

// What one conversion did.
struct Report {
  struct File {
    std::string path;
    std::string format;
    uint64_t bytes = 0;
    std::string event{};  // Of an output that weighs stacks: what its viewer shows first.
    std::string unit{};   //
    std::string viewer{};
  };

  ExitCode exit_code = ExitCode::kOk;
  bool cancelled = false;
  bool skipped = false;  // By a batch, as no trace. The error says why.
  std::string error;     // Empty unless it failed.
  std::string error_id;
  std::vector<std::string> error_details;  // Lines, for a terminal only.
  std::vector<File> inputs;
  std::vector<File> outputs;

  uint64_t events = 0;  // Read, so with those that were filtered.
  std::map<std::string, uint64_t> by_type;
  uint64_t filtered = 0;
  std::optional<int64_t> start_ns;
  std::optional<int64_t> end_ns;
  uint64_t frames = 0;  // Over all stacks.
  uint64_t named_frames = 0;
  std::optional<Contents> contents;  // Of the selection.
  std::vector<Loss> losses;
  WorkerPool::CpuTime cpu;  // It differs from run to run, so the JSON leaves it out.

  bool failed() const {
    return exit_code != ExitCode::kOk && exit_code != ExitCode::kSalvaged && exit_code != ExitCode::kRegressed;
  }
  // Adds the inputs, the counts and the outcome of a further reading.
  void include(const Report& other);
  void fail(ExitCode code, std::string message, std::string_view id);
  // By the exception being handled.
  void fail_with_current_exception();
};

// For --strict. Throws InputError, naming `input`, if anything is lost.
void refuse_losses(const std::vector<Loss>& losses, std::string_view input);

// One line, without its end.
std::string to_json(const Report& report, bool with_outputs = true);

// The loss's message, with its first cause and its most frequent names.
std::string describe(const Loss& loss);

}  // namespace traceconv
