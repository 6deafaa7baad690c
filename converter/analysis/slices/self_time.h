#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "converter/analysis/slices/slice_stacks.h"
#include "converter/ir/event.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// Turns slices into a profile: the time during which each slice had no child, under the stack of names around it.
//
// A slice's parent is the innermost slice of its track, or of its async key, that contains it. Of equal starts the
// longer is the parent. A slice that only overlaps another is not its child, so both keep their length. Slices with
// Event::kSummary are skipped, and those that never end run to the end of the trace. But a begin on a track that
// outlasts its parent is in no later slice's stack, and has no time unless it ends. And a begin that LostEnds has
// flagged ends those around it. A span's parent is the one that it names (converter/ir/spans.h).
class SelfTime {
 public:
  // Time spent deeper than this goes to the slice at this depth.
  static constexpr uint32_t kMaxDepth = 8192;
  // Once this many async keys are open, the events of all further keys wait on disk for finish().
  static constexpr size_t kMaxOpenKeys = 1 << 16;

  struct Slice {
    int64_t end_ns;
    int64_t self_ns;     // May be 0.
    TrackId track;       // Of its start.
    SliceStackId stack;  // Ends with the slice's own name.
    bool is_async;
    int64_t start_ns;
  };
  // Gets each slice once, in order of end_ns, but for those that waited on disk.
  using Sink = std::function<void(const Slice&)>;

  // `format` starts the ids of the losses: "pprof" gives "pprof.unfinished_slice".
  SelfTime(const Workspace& workspace, std::string_view format, Sink sink);
  ~SelfTime();

  // Takes events of any kind, in time order; leave out the async kinds if they are not wanted. On return the sink has
  // had every slice that ended before this event, and none that ends after it.
  // `name` is what SliceNames gives for it.
  void add(const Event& event, StringId name);
  // The name of each event is `names[numbers[i]]`.
  void add(std::span<const Event> events, std::span<const uint32_t> numbers, std::span<const StringId> names);
  // Keeps stacks() from growing without bound: whenever it has become large, add() calls `last_use`, and then starts
  // it anew. The ids that the sink has had are then void.
  void bound_stacks(std::function<void()> last_use);
  // Passes on the slices that are left, and counts the losses.
  void finish();

  const SliceStacks& stacks() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace traceconv
