// Finishes the rows that depend on other records: samples that carry running totals, and samples whose user frames
// come later. It needs them in time order, so it holds them until no earlier one can follow.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "converter/ir/reader.h"

namespace traceconv::perf {

// What a row still needs.
struct Dependency {
  using Counter = std::pair<uint64_t, int32_t>;  // An event id and, if each thread counts for itself, a tid.

  std::optional<Counter> counter{};  // The row's value is this counter's running total.
  std::optional<uint64_t> cookie{};
  bool is_user_stack = false;  // The row is no event: it has the frames for the samples with this cookie.

  bool any() const { return counter || cookie; }
};

// For the ordered thread only.
class Sequencer {
 public:
  explicit Sequencer(TraceBuilder& trace) : trace_(trace), charge_(trace.budget, "samples that wait for others") {}

  // There is a dependency for each row.
  void add(const Chunk& rows, const std::vector<Dependency>& dependencies);
  // No later add() has a row before `time_ns`. Returns the time before which this will emit nothing more.
  int64_t advance(int64_t time_ns);
  void finish();

 private:
  struct Row {
    OwnedEvent event;
    Dependency needs;
    uint64_t weight = 0;
  };
  using Order = std::pair<int64_t, uint64_t>;  // The time, then the order of arrival.
  using Rows = std::map<Order, Row>;

  void process(Rows::node_type row);
  void complete_waiting(const Row& user_stack);
  void emit(Rows::node_type row, std::span<const FrameId> user_stack);
  void give_up_oldest();

  TraceBuilder& trace_;
  uint64_t arrivals_ = 0;
  Rows unordered_;  // Earlier rows may still arrive.
  Rows waiting_;    // For their user frames.
  std::map<TrackId, std::deque<Order>> waiting_by_thread_;
  std::map<Dependency::Counter, uint64_t> totals_;
  std::vector<FrameId> stack_;
  MemoryCharge charge_;
};

}  // namespace traceconv::perf
