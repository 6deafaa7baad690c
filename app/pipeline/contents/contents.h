// What some events hold, in the terms that a selection goes by.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/pipeline/contents/name_counts.h"
#include "app/pipeline/privacy/findings.h"
#include "converter/base/text/json_builder.h"

namespace traceconv {

// Each list has the busiest first.
struct Contents {
  struct Process {
    int64_t pid = 0;
    std::string name;
    uint64_t events = 0;
  };
  struct Thread {  // Or a named lane.
    std::optional<int64_t> pid;
    std::optional<int64_t> tid;
    std::string name;
    uint64_t events = 0;
  };

  uint64_t events = 0;
  std::optional<int64_t> start_ns;
  std::optional<int64_t> end_ns;
  Counted types;
  std::vector<Process> processes;
  std::vector<Thread> threads;
  Counted categories;
  Counted slice_names;  // The commonest only.
  bool slice_counts_are_exact = true;
  PrivateFindings findings;
  std::string why_empty;  // If the selection is at fault.
};

void add_members(const Contents& contents, JsonBuilder& json);

// Exact, and as --start takes it: "@9.000000000s".
std::string show_moment(int64_t ns);
std::string show_seconds(int64_t ns);  // Without the @.

// For messages: "a, b, and more", or "none".
std::string show_choices(const std::vector<std::string>& choices);
std::string show_choices(const Counted& choices);

}  // namespace traceconv
