// Finds the catalog's processes and tracks for the pids, tids and track keys of the file.
#pragma once

#include <set>
#include <vector>

#include "converter/base/string_index.h"
#include "converter/ir/reader.h"
#include "converter/ir/value.h"

namespace traceconv::chrome_json {

// A label, such as "stream 7", gets a number that nothing else in the file has, and becomes the name.
class Places {
 public:
  explicit Places(TraceBuilder& trace) : trace_(trace), charge_(trace.budget, "labels and counters") {}

  int64_t number(const Value& id);
  ProcessId process(const Value& pid);
  TrackId thread(const Value& pid, const Value& tid);
  // For a key of Window::tracks.
  TrackId track(std::string_view key);

 private:
  // Labels count from here: within 32 bits, and far from the numbers in use.
  static constexpr int64_t kFirstLabel = 2'000'000'000;

  int64_t number_of_label(std::string_view label);
  TrackId named(TrackId thread, const Value& tid);
  TrackId counter(std::string_view key, ValueReader& parts);
  void update_charge();

  TraceBuilder& trace_;
  MemoryCharge charge_;
  StringIndex labels_;
  std::vector<int64_t> label_numbers_;
  int64_t next_label_ = kFirstLabel;
  std::set<int64_t> high_numbers_;  // The file's own, from kFirstLabel on.
  StringIndex counter_keys_;
  std::vector<TrackId> counters_;
};

}  // namespace traceconv::chrome_json
