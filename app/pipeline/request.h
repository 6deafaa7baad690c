// Everything that says what one conversion is to do.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/compressed_output.h"
#include "converter/ir/writer.h"

namespace traceconv {

struct Moment {
  int64_t ns = 0;
  bool is_on_clock = false;  // The trace's own. Otherwise it counts from the first event.

  bool operator==(const Moment&) const = default;
};

// An event is kept if it passes each test that is given. Events are chosen by FormatOptions::events.
struct Selection {
  std::vector<int64_t> pids{};           // A process is kept if either `pids` or `processes` has it.
  std::vector<std::string> processes{};  //
  std::vector<int64_t> tids{};           // Likewise.
  std::vector<std::string> threads{};    //
  std::vector<std::string> categories{};
  std::vector<std::string> excluded{};  // Regular expressions.
  int64_t min_duration_ns = 0;
  std::string during{};  // The name of a slice.
  std::optional<Moment> start{};
  std::optional<Moment> end{};  // Exclusive.
  bool no_stacks = false;
  bool no_args = false;

  bool operator==(const Selection&) const = default;
};

// At most one is set.
struct Split {
  int64_t every_ns = 0;
  uint64_t size = 0;
  bool samples_by_process = false;  // A part for each process that has samples, with only those.

  bool any() const { return every_ns != 0 || size != 0 || samples_by_process; }
  bool operator==(const Split&) const = default;
};

struct Progress {
  enum class Phase : uint8_t { kReading, kNaming, kWriting };
  Phase phase;
  double fraction;  // Of the phase; negative when unknown.
  uint64_t events;  // Read so far.
};

// Functions cannot be compared, and this one has no bearing on what is written.
struct OnProgress : std::function<bool(const Progress&)> {
  using function::function;
  bool operator==(const OnProgress&) const { return true; }
};

// Takes the events as an output's writer does, but writes no file. Nothing of the workspace outlives the conversion, so
// the writer hands over its result in finish(). That is called even if there was no event.
struct Consumer {
  WriterNeeds needs;
  std::function<std::unique_ptr<Writer>(const Workspace&)> open;
  std::optional<KindSet> wanted{};  // Without an event of these kinds, the conversion fails as for an empty output.

  bool operator==(const Consumer& other) const { return this == &other; }
};

struct Request {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Consumer> consumers;   // With neither, the inputs are only inspected.
  std::string from;                  // Empty: by content.
  std::string to;                    // Empty: by extension.
  std::vector<std::string> to_each;  // A format for each output, instead of `to`.
  std::optional<Wrapper> wrapper;    // For the outputs without an extension.
  FormatOptions options;
  std::optional<bool> inlines;          // Without it, each output's format decides.
  std::vector<std::string> flag_files;  // Those that flags such as --elf and --kallsyms name.

  Selection selection;
  std::string selection_text;  // As it was typed, each flag after a space.
  Split split;
  std::map<size_t, int64_t> offsets_ns;  // By the index of the input.
  bool same_machine = false;             // A pid means one process in all inputs.
  bool rebase = false;
  std::string name_by;  // The key of an arg.
  bool redact = false;

  unsigned threads = 0;        // 0: one for each core.
  uint64_t memory = 0;         // See MemoryBudget.
  unsigned memory_shares = 1;  // How many conversions divide it.
  bool strict = false;
  bool allow_empty = false;
  bool survey = false;       // Whether Report::contents is wanted.
  bool count_frames = true;  // Whether Report::frames is wanted; it takes a pass over every stack.

  // Called often, on the thread that converts. Returning false cancels.
  OnProgress on_progress;

  bool operator==(const Request&) const = default;
};

}  // namespace traceconv
