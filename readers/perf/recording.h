// What a recording says about itself, and where its records are.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/input.h"
#include "converter/ir/losses.h"
#include "readers/common/linux/tracing_data.h"
#include "readers/perf/embedded_symbols.h"
#include "readers/perf/event_table.h"

namespace traceconv::perf {

// A stretch of a file that holds nothing but records.
struct Part {
  Input* input = nullptr;
  uint64_t begin = 0;
  uint64_t end = 0;
  bool is_inflated = false;
};

// A name for the event with this id; without one, for the event at this index.
struct EventName {
  std::optional<uint64_t> id;
  size_t index = 0;
  std::string name;
};

struct ClockReference {
  int32_t clock_id = 0;
  uint64_t wall_ns = 0;
  uint64_t clock_ns = 0;
};

// How the CPU's time-stamp counter maps to the recording's clock.
struct TimeConversion {
  uint64_t shift = 0;
  uint64_t multiplier = 0;
  uint64_t zero = 0;
};

struct Recording {
  Recording(Input& main_input, MemoryBudget& budget)
      : input(main_input), events(budget), embedded(budget), charge(budget, "names in perf's metadata") {}

  Input& input;
  std::vector<std::unique_ptr<Input>> other_inputs;  // The files of a directory, and decompressed records.
  std::vector<Part> parts;
  ByteOrder order = ByteOrder::kLittle;
  bool is_cut = false;  // Already reported, so half a record at the end is no news.
  bool is_directory = false;
  bool is_simpleperf = false;

  EventTable events;
  std::vector<EventName> event_names;
  std::map<uint64_t, std::string> names_by_config;  // Old recordings name their tracepoints this way.
  TracingData tracing;

  std::map<std::string, std::string, std::less<>> build_ids;  // By path.
  std::string kernel_build_id;
  EmbeddedSymbols embedded;

  std::string hostname;
  std::string kernel_release;
  std::string architecture;
  std::string recorder_version;
  std::string cpu_description;
  std::string command_line;
  uint32_t cpu_count = 0;
  std::optional<ClockReference> clock;
  std::optional<TimeConversion> time_conversion;

  MemoryCharge charge;
};

}  // namespace traceconv::perf
