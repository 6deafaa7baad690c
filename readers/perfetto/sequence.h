// A sequence is the packets of one writer. They lean on what its earlier packets defined.
#pragma once

#include <tsl/robin_map.h>

#include <optional>
#include <string>
#include <vector>

#include "converter/base/buffer.h"
#include "converter/base/hash.h"
#include "converter/base/proto/wire_reader.h"
#include "converter/ir/ids.h"
#include "readers/perfetto/clocks.h"
#include "readers/perfetto/small_paged.h"

namespace traceconv::perfetto {

template <typename T>
using NumberMap = tsl::robin_map<uint64_t, T, NumberHash>;

// Up to kAnnotationStrings they hold text; the others hold messages.
enum class Table : uint8_t {
  kCategories,
  kEventNames,
  kAnnotationNames,
  kAnnotationTypes,
  kFunctionNames,
  kBuildIds,
  kMappingPaths,
  kSourcePaths,
  kLogBodies,
  kKernelSymbols,
  kOldProfileStrings,
  kAnnotationStrings,
  kSourceLocations,
  kMappings,
  kFrames,
  kGpuCounters,
  kCallstacks,
};

class InternedData {
 public:
  struct Entry {
    size_t offset = 0;
    uint32_t size = 0;
    uint32_t resolved = 0;  // What its user made of it, such as a catalog id. 0 until then.
  };

  void add_all(std::string_view interned_data);
  void add(Table table, std::string_view entry);

  // Both results are valid until the next add().
  Entry* find(Table table, uint64_t iid) {
    const auto index = static_cast<size_t>(table);
    if (index < dense_.size() && iid - 1 < dense_[index].size()) return &dense_[index][iid - 1];
    return find_sparse(index, iid);
  }
  std::string_view operator[](const Entry& entry) const { return {bytes_.data() + entry.offset, entry.size}; }

  size_t memory() const { return bytes_.size() + entry_count_ * 3 * sizeof(Entry); }

 private:
  Entry* find_sparse(size_t table, uint64_t iid);
  Entry& add_entry(size_t table, uint64_t iid);

  // Both go by table, up to the last that needs them.
  SequenceVector<SequenceVector<Entry>> dense_;  // Producers count from 1.
  SequenceVector<SequenceMap<Entry>> sparse_;
  SequenceBytes bytes_;
  size_t entry_count_ = 0;
};

struct TrackEntry;

// Appends the uuid or the value of a counter that rides on an event.
template <typename Numbers>
void add_extra_counter(Numbers& numbers, uint64_t number) {
  constexpr size_t kMaxExtraCounters = 64;
  if (numbers.size() == kMaxExtraCounters) throw MalformedMessage("an event has more than 64 counter values");
  numbers.push_back(number);
}

struct CounterTotal {
  int64_t whole = 0;
  std::optional<double> real;
};

// What a producer gives up when it clears its state.
struct IncrementalState {
  void set_defaults(std::string_view defaults);
  // Most sequences have one incremental counter, their thread's time, which needs no lookup.
  CounterTotal& total_of(uint64_t uuid) {
    if (!first_total_uuid) first_total_uuid = uuid;
    return uuid == *first_total_uuid ? first_total : counter_totals[uuid];
  }

  InternedData interned;
  std::vector<std::vector<FrameId>> stacks;  // Of the callstacks that have been used.
  size_t stack_bytes = 0;
  std::optional<uint64_t> first_total_uuid;
  CounterTotal first_total;
  PagedMap<uint64_t, CounterTotal> counter_totals;  // The others, by uuid.
  TrackEntry* last_counter = nullptr;
  Buffer heap_dumps;  // Of a profile that goes on in later packets, which may define its stacks.

  uint32_t clock = 0;
  uint64_t track_uuid = 0;
  TrackEntry* track = nullptr;  // Of track_uuid, once it has been used.
  PagedVector<uint64_t> extra_uuids;
  PagedVector<uint64_t> extra_double_uuids;
  SequenceBytes timebase;
  TypeId sample_type = TypeId::kNone;  // Both follow from the timebase.
  uint64_t sample_period = 0;
};

struct Sequence {
  size_t memory() const {
    return unless_paged(state.interned.memory() + state.timebase.size()) + state.stack_bytes + state.heap_dumps.size();
  }

  uint64_t id = 0;
  bool has_state = false;  // It has been cleared, and has lost no packet since.
  bool is_new = true;
  size_t charged = 0;
  IncrementalState state;
  SequenceClocks clocks;
  PagedMap<uint64_t, uint64_t> timebase_totals;  // By CPU.

  // From the last thread descriptor. Old producers count their times from it.
  TrackId thread = TrackId::kNone;
  std::optional<int64_t> time_us;
  int64_t thread_time_us = 0;
};

}  // namespace traceconv::perfetto
