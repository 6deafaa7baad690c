// Turns the nodes and samples of one V8 CPU profile into rows.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/ir/reader.h"
#include "converter/ir/value.h"
#include "readers/common/stacks/frame_tree.h"

namespace traceconv {

// A sample of CPU time, without its time and weight.
Event v8_sample_row(Catalog& catalog, TrackId thread);

// Of a `callFrame`; kNone for the root. Safe on any thread.
FrameId v8_frame(Catalog& catalog, std::string_view function, std::string_view url, int64_t line_from_zero);

// A sample weighs the time until the next; the last weighs as much as the one before.
class V8Profile {
 public:
  V8Profile(TraceBuilder& trace, TrackId thread, int64_t start_ns, const LossKind& unknown_frame);

  // Does nothing after the first sample.
  void start_at(int64_t time_ns) {
    if (!leaf_) time_ns_ = time_ns;
  }
  // An item of `nodes`.
  void add_node(const Value& node);
  // An item of `samples`, with that of `timeDeltas`.
  void add_sample(const Value& leaf, int64_t delta_ns);
  void finish() { write_sample(); }

 private:
  FrameId frame_of(const Value& call);
  void write_sample();

  TraceBuilder& trace_;
  const LossKind& unknown_frame_;
  FrameTree nodes_;
  int64_t time_ns_;
  int64_t latest_ns_ = kInt64Min;
  Event row_;                        // The sample that waits for its weight,
  std::optional<std::string> leaf_;  // and its node.
  std::vector<FrameId> stack_;
};

}  // namespace traceconv
