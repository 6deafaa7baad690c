#pragma once

#include <tsl/robin_set.h>

#include <optional>
#include <span>
#include <vector>

#include "app/pipeline/source.h"
#include "converter/base/paged/number_map.h"

namespace traceconv {

// Keeps the keys of one input's flows and async slices from meeting those of another. A flow that an input leaves open
// is continued by the points of another that has not started one. Async slices go on between the inputs of one machine
// that follow one another in time.
class KeyMerge {
 public:
  KeyMerge(MemoryBudget& budget, std::span<const Source> sources);

  // Takes events in time order. The event's data is then valid until the next call.
  void adapt(Event& event, uint32_t source) {
    const bool has_key = event.kind >= Kind::kAsyncBegin && event.kind <= Kind::kFlowEnd;
    if (has_key || sources_[source].links.has_flow_attributes) change_keys(event, source);
  }

 private:
  // The inputs that share their keys. It is named by the first of them.
  using Space = uint32_t;
  enum class Role : uint8_t { kStart, kStep, kEnd, kStartOrStep };
  struct Offer {
    Space space;
    bool is_one_point;
  };
  struct LeftOpen {
    Links::OpenFlow flow;
    uint32_t source;
    bool is_running = false;
  };
  struct OpenKey {
    uint32_t first = 0;  // Its entries in `left_open_`.
    uint32_t end = 0;
    std::optional<Offer> offer{};  // The flow that others may continue.
  };

  void index_open_flows();
  LeftOpen* left_open_by(Space space, const OpenKey& key);
  Space space_of(const LeftOpen& left) const { return sources_[left.source].first_part; }

  void change_keys(Event& event, uint32_t source);
  void change_attributes(Event& event, Space space, bool has_new_id);
  uint64_t flow_key(uint64_t key, Role role, Space space, int64_t time_ns);
  Space owner_of(uint64_t key, Role role, Space space, int64_t time_ns);

  std::span<const Source> sources_;
  MemoryCharge charge_;
  std::vector<Space> async_spaces_;   // By source.
  std::optional<Space> plain_async_;  // The first that has any keeps its keys.
  std::optional<Space> plain_flows_;

  // Only for keys that some input leaves open.
  NumberMap<uint64_t, OpenKey> open_keys_;
  PagedArray<LeftOpen> left_open_;                // In the order of key, space and source.
  tsl::robin_set<uint64_t, NumberHash> running_;  // By key and space: flows that their own space will end.

  Buffer attributes_;
  Chunk changed_;
};

}  // namespace traceconv
