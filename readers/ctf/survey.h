// The first pass. Events have no length and the times of packets are only hints, so it decodes every event. It cuts the
// streams into pieces that can be decoded again on their own, and counts what is lost or damaged.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "converter/ir/workspace.h"
#include "readers/ctf/facts.h"
#include "readers/ctf/stream_cursor.h"

namespace traceconv::ctf {

struct Trace {
  Plan plan;
  std::vector<Meaning> meanings;
  uint32_t first_class = 0;  // The event classes of all traces are numbered in a row.
};

struct Stream {
  TraceFile file;
  const Trace* trace = nullptr;
};

struct Piece {
  uint32_t stream = 0;
  uint32_t events = 0;
  StreamCursor::Position start;
  int64_t first_ns = 0;  // The earliest.
};

// Events are missing from a stream, just after this time.
struct Gap {
  int64_t time_ns = 0;
  uint32_t stream = 0;
  uint16_t cpu = Event::kNoCpu;
  std::optional<uint64_t> events{};  // If the recorder counted them.
};

struct Survey {
  explicit Survey(MemoryBudget& budget) : facts(budget), charge(budget, "pieces of streams") {}

  size_t piece_size = 0;
  std::vector<Piece> pieces;  // These two are in time order.
  std::vector<Gap> gaps;
  Facts facts;
  std::vector<bool> is_used;  // By event class.
  uint32_t cpu_count = 0;
  std::optional<InputError> first_fault;
  MemoryCharge charge;
};

Survey survey_streams(const std::vector<Stream>& streams, uint32_t class_count, const Workspace& workspace);

}  // namespace traceconv::ctf
