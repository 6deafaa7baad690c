// Joins the start and the end of a marker. They go by their name alone, and need not nest with other markers.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "converter/ir/reader.h"

namespace traceconv::firefox {

// For one thread after another.
class MarkerPairs {
 public:
  explicit MarkerPairs(TraceBuilder& trace) : trace_(trace) {}

  // Takes a kBegin or a kEnd.
  void add(const Event& half);
  // The starts that are left become unfinished slices.
  void end_thread();

 private:
  TraceBuilder& trace_;
  std::map<std::string, std::vector<OwnedEvent>, std::less<>> open_;
  size_t open_count_ = 0;
  size_t open_bytes_ = 0;
  uint64_t joined_ = 0;
  Buffer attributes_;
};

}  // namespace traceconv::firefox
