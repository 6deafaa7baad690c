// What only the whole text tells: the main event, the threads' names, and whether every switch was recorded.
// The rows wait here until then, on disk if they are many. They take a fraction of the text's size.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "converter/base/block_store.h"
#include "readers/perf_script/description.h"
#include "readers/perf_script/event_types.h"
#include "readers/perf_script/tasks.h"

namespace traceconv::perf_script {

class Survey {
 public:
  explicit Survey(const Workspace& workspace)
      : events(description, workspace.budget), tasks(workspace.budget), blocks(workspace.options.temp_dir) {}

  // In the order of the text.
  void add(ParsedBlock& block);

  // Otherwise only some threads were recorded, which are not seen to come back.
  bool sees_every_switch() const { return matched_switches_ != 0 && unmatched_switches_ * 100 <= matched_switches_; }

  Description description;
  EventTypes events;
  Tasks tasks;
  BlockStore blocks;                 // Each Row is followed by its data.
  std::vector<int64_t> earliest_ns;  // Of each block.
  int64_t latest_ns = 0;
  uint32_t cpu_count = 0;
  uint64_t lost_events = 0;
  bool has_times = false;
  bool has_sched_switches = false;
  bool has_switch_records = false;
  std::string first_fault;

 private:
  void add_tasks(ParsedRow& parsed, const StringIndex& names);
  void follow_switch(const ParsedRow& parsed);

  Buffer packed_;
  std::vector<int32_t> entered_;  // By CPU.
  uint64_t matched_switches_ = 0;
  uint64_t unmatched_switches_ = 0;
};

}  // namespace traceconv::perf_script
