// What the events of known producers mean: LTTng, perf, Zephyr and DPDK. CTF itself says nothing of threads.
#pragma once

#include <cstdint>
#include <vector>

#include "converter/ir/record_type.h"
#include "readers/common/linux/sched.h"
#include "readers/ctf/packed_field.h"
#include "readers/ctf/plan.h"

namespace traceconv::ctf {

constexpr int64_t kUnknownId = -1;

// The fields that tell of one thread. Any may be absent.
struct TaskFields {
  PackedField tid;
  PackedField pid;
  PackedField name;
  PackedField priority;
};

// It points into its plan.
struct Meaning {
  enum Kind : uint8_t {
    kPlain,
    kSample,
    kSwitch,  // From `subject` to `next`.
    kWakeup,  // The next four are of `subject`.
    kBirth,
    kTaskState,
    kSwitchIn,
    kFunctionEntry,  // The next four have an `address`.
    kFunctionExit,
    kBinary,
    kBuildId,
    kProgramName,
    kHandlerEntry,
    kHandlerExit,
  };

  const EventPlan* event = nullptr;
  Kind kind = kPlain;
  bool is_linux = true;

  TaskFields own;            // The thread that wrote the event.
  int64_t pid = kUnknownId;  // If the whole trace is of one process.
  PackedField cpu;
  PackedField stream_name;

  TaskFields subject;
  TaskFields next;
  PackedField state;
  PackedField target_cpu;
  TaskStates states;
  int priority_base = 0;

  PackedField address;
  PackedField size;
  PackedField text;
  PackedField is_relocated;
  PackedField callchain;
  PackedField period;

  RecordType record_type() const;
};

// One for each of the plan's events.
std::vector<Meaning> interpret(const Plan& plan);

}  // namespace traceconv::ctf
