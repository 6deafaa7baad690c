// What the workers make of the text. It becomes events once the whole text is known.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "converter/base/string_index.h"
#include "converter/ir/event.h"
#include "readers/perf_script/lines/header_line.h"

namespace traceconv::perf_script {

enum class RowForm : uint8_t {
  kSample,
  kTracepoint,
  kSchedSwitch,   // `detail` is a Switch, and the other task enters.
  kWakeup,        // `detail` is a Wakeup of the other task.
  kSwitchRecord,  // As kSchedSwitch, but the other task may be unknown.
  // These only tell of tasks:
  kRename,
  kExec,
  kFork,  // The other task is the parent.
  kExit,
  kMap,  // `detail` is a MappingId.
};

struct Row {
  int64_t time_ns = 0;
  uint64_t period = 0;
  uint64_t detail = 0;
  TypeId type = TypeId::kNone;  // Of a tracepoint.
  uint32_t event = 0;           // Of a sample: an index in its block's names, and later in EventTypes.
  uint32_t thread = 0;          // These two are given by Tasks.
  uint32_t other_thread = 0;
  uint32_t depth = 0;
  uint32_t fields_size = 0;
  uint16_t cpu = Event::kNoCpu;
  RowForm form = RowForm::kSample;
  bool has_period = false;
  bool has_time = false;
};

struct TaskName {
  int32_t pid = kNoId;
  int32_t tid = kNoId;
  uint32_t name = 0;  // An index in the block's names, of which the first is empty.
};

struct ParsedRow {
  Row row;
  TaskName task;
  TaskName other;
  TaskName leaving;  // Of kSchedSwitch: `task` by the kernel's number, which differs inside a pid namespace.
};

struct ParsedBlock {
  std::vector<ParsedRow> rows;
  Buffer data;  // The stack and then the fields of each row, padded as in a chunk.
  StringIndex names;
  std::string comments;
  uint64_t lost_events = 0;
  std::string first_fault;
};

}  // namespace traceconv::perf_script
