// Record types, as the perf reader makes them. The text has only an event's name to go by.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/base/string_index.h"
#include "converter/ir/workspace.h"
#include "readers/perf_script/description.h"
#include "readers/perf_script/rows.h"

namespace traceconv::perf_script {

// Nothing for a counter, such as "cycles:u".
std::optional<RecordType> tracepoint_named(std::string_view event);

// The events that are not tracepoints.
class EventTypes {
 public:
  struct Sampled {
    // From define():
    TypeId type = TypeId::kNone;
    TypeId type_with_text = TypeId::kNone;
    bool is_off_cpu = false;
    bool counts_each_switch = false;

    // From count():
    uint64_t samples = 0;
    uint64_t periods_of_one = 0;
    uint64_t without_period = 0;
    bool has_text = false;
    bool is_only_counted = true;  // With neither times nor periods, even a clock says nothing of time.
    bool has_totals = false;      // perf gives the totals of off-CPU time a time beyond all others.
    int64_t interval_ns = 0;
    double total = 0;
    double time_ns = 0;
    int64_t last_time_ns = 0;
    uint32_t last_thread = 0;
  };

  EventTypes(const Description& description, MemoryBudget& budget)
      : description_(description), charge_(budget, "record types") {}

  uint32_t index_of_name(std::string_view name);
  void count(const Row& sample);
  // Once all samples are counted.
  void define(const Workspace& workspace);

  const Sampled& operator[](uint32_t index) const { return events_[index]; }

 private:
  std::vector<uint32_t> in_recorded_order() const;

  const Description& description_;
  MemoryCharge charge_;
  StringIndex names_;
  std::vector<Sampled> events_;
};

}  // namespace traceconv::perf_script
