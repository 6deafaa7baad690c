// The events that were recorded, and how a record says which one it belongs to.
#pragma once

#include <tsl/robin_map.h>

#include <optional>
#include <string>
#include <vector>

#include "converter/base/byte_cursor.h"
#include "converter/base/hash.h"
#include "converter/base/memory_budget.h"
#include "readers/common/linux/sched.h"
#include "readers/common/linux/tracepoint.h"
#include "readers/perf/abi.h"

namespace traceconv::perf {

// The parts of perf_event_attr that matter to a reader.
struct Attr {
  static constexpr size_t kSmallestSize = 64;

  Pmu pmu = Pmu::kHardware;
  uint64_t config = 0;
  uint64_t period = 0;  // With kAttrFrequency, a rate in Hz.
  uint64_t sample_type = 0;
  uint64_t read_format = 0;
  uint64_t flags = 0;
  uint64_t branch_sample_type = 0;
  uint64_t user_registers = 0;
  int32_t clock_id = 0;
  uint64_t interrupt_registers = 0;

  bool samples(uint64_t bits) const { return (sample_type & bits) != 0; }
  bool has(uint64_t flag) const { return (flags & flag) != 0; }
  bool is_software(uint64_t which) const { return pmu == Pmu::kSoftware && config == which; }
  bool is_cycles() const { return pmu == Pmu::kHardware && static_cast<uint32_t>(config) == kHardwareCycles; }
  // Between two samples at the event's frequency, or 0 if it has none.
  uint64_t interval_ns() const { return has(kAttrFrequency) && period != 0 ? 1'000'000'000 / period : 0; }
  bool is_tracepoint() const { return pmu == Pmu::kTracepoint; }
  // Whether samples carry running totals, whose differences are their weights.
  bool reads_counters() const { return samples(kSampleRead) && (read_format & kReadId) != 0; }
};

// Reads an attr of any age: as many bytes as it says it has, or as `in` has left.
Attr parse_attr(ByteCursor& in);

// Where the fields of fixed size lie, with which every sample starts.
struct FixedFields {
  explicit FixedFields(uint64_t sample_type);

  uint8_t ip, tid, time, address, cpu, period;  // Meaningless for a field that the event lacks.
  uint8_t size;
};

struct EventInfo {
  Attr attr;
  FixedFields fixed{attr.sample_type};
  uint32_t index = 0;

  // Set by the functions of event_names.h.
  std::string name{};
  const Tracepoint* tracepoint = nullptr;  // If the recording has its format.
  std::optional<SchedSwitchLayout> sched_switch{};
  std::optional<SchedWakeupLayout> wakeup{};
  bool is_off_cpu = false;  // Of `perf record --off-cpu`.
};

class EventTable {
 public:
  explicit EventTable(MemoryBudget& budget) : charge_(budget, "perf events and their ids") {}

  void add(const Attr& attr, ArrayView<uint64_t> ids);
  void add_id(uint64_t id, uint32_t event);

  std::vector<EventInfo>& all() { return events_; }
  const std::vector<EventInfo>& all() const { return events_; }

  // The events that were added since the last call.
  std::span<EventInfo> unexamined() { return std::span(events_).subspan(std::exchange(examined_, events_.size())); }

  // These give nullptr for an id that no event has. `body` is a record without its header.
  const EventInfo* by_id(uint64_t id) const {
    if (id - first_id_ < near_ids_.size() && near_ids_[id - first_id_] != kNoEvent) {
      return &events_[near_ids_[id - first_id_]];
    }
    return by_far_id(id);
  }
  const EventInfo* of_sample(std::string_view body, ByteOrder order) const {
    if (sample_id_offset_ == kNoOffset) return events_.empty() ? nullptr : events_.data();
    if (body.size() < sample_id_offset_ + sizeof(uint64_t)) return nullptr;
    return by_id(load<uint64_t>(body.data() + sample_id_offset_, order));
  }
  const EventInfo* of_trailer(std::string_view body, ByteOrder order) const;

  // Whether every record has a time. If not, only the order in the file says what a sample saw.
  bool all_timed() const { return all_timed_; }

 private:
  static constexpr uint32_t kNoEvent = UINT32_MAX;
  static constexpr size_t kNoOffset = SIZE_MAX;

  [[gnu::noinline]] const EventInfo* by_far_id(uint64_t id) const;
  void locate_ids();

  std::vector<EventInfo> events_;
  // The kernel counts ids up, so most are just above the first.
  uint64_t first_id_ = 0;
  std::vector<uint32_t> near_ids_;
  tsl::robin_map<uint64_t, uint32_t, NumberHash> far_ids_;
  size_t sample_id_offset_ = kNoOffset;   // From the start of a sample's body.
  size_t trailer_id_offset_ = kNoOffset;  // Back from the end of any other record.
  size_t examined_ = 0;
  bool all_timed_ = true;
  MemoryCharge charge_;
};

}  // namespace traceconv::perf
