#pragma once

#include <cstdint>
#include <vector>

#include "converter/analysis/slices/self_time.h"

namespace traceconv {

// The part of SelfTime that knows which running slice is inside which. Times must never go back.
class SliceNesting {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Slice {
    int64_t start_ns = 0;
    int64_t end_ns = kInt64Max;  // While it is unknown.
    uint32_t lane = 0;           // A small number for its track or async key.
    StringId name = StringId::kNone;
    TrackId track = TrackId::kNone;
    bool is_async = false;
    bool is_complete = false;  // Its end was known from the start.
  };

  explicit SliceNesting(SelfTime::Sink sink) : sink_(std::move(sink)) {}

  // The result stands for the slice until it has ended.
  [[gnu::always_inline]] uint32_t create(const Slice& slice) {
    const uint32_t id = fresh_entry(slice.lane);
    entries_[id] = {.slice = slice};
    return id;
  }
  const Slice& operator[](uint32_t id) const { return entries_[id].slice; }
  bool is_started(uint32_t id) const { return entries_[id].phase != Phase::kCreated; }
  bool is_childless(uint32_t id) const { return entries_[id].phase == Phase::kRunning && entries_[id].children == 0; }

  void start(uint32_t id);
  // A slice with running children waits for settle(), because they may yet end at the same time.
  void end(uint32_t id, int64_t time_ns);
  // For a slice whose end never came.
  void abandon(uint32_t id, int64_t time_ns);
  // Call it before the time moves on.
  void settle() {
    if (!waiting_.empty()) settle_waiting();
  }

  // Keeps only the stacks of the slices that are still needed, and `others`, under new ids.
  void forget_stacks(const std::vector<SliceStackId*>& others);

  SliceStacks& stacks() { return stacks_; }
  uint64_t too_deep() const { return too_deep_; }
  size_t memory() const { return entries_.size() * sizeof(Entry) + latest_.size() * sizeof(uint32_t); }

 private:
  enum class Phase : uint8_t { kCreated, kRunning, kWaiting, kReported };
  // Slices that cross are moved again and again, so the stack of a moved one is made only when it is needed.
  enum class Stale : uint8_t { kNo, kBelowParent, kBelowParentsInner };

  struct Entry {
    Slice slice;
    int64_t self_ns = 0;
    int64_t shared_ns = 0;  // The part of `self_ns` that slices around it have too.
    int64_t childless_since_ns = 0;
    uint64_t last_move = 0;  // The value of moves_ when it was last moved.
    SliceStackId stack = SliceStackId::kEmpty;
    SliceStackId inner_stack = SliceStackId::kEmpty;  // What a slice that starts in it comes below.
    uint32_t parent = kNone;
    uint32_t children = 0;     // Those that are not yet reported. The entry is kept until there are none.
    uint32_t earlier = kNone;  // The lane's slices form a list, in order of start.
    uint32_t later = kNone;
    Phase phase = Phase::kCreated;
    // A begin on a track that has outlasted its parent. It has most likely lost its end, so the stacks of later slices
    // do not have it. Their time is still not its own, in case it does end.
    bool is_stray = false;
    bool is_listed = false;
    bool is_too_deep = false;
    Stale stale = Stale::kNo;  // Of both stacks.
  };

  uint32_t fresh_entry(uint32_t lane);
  uint32_t find_parent(const Slice& slice) const;
  SliceStackId stack_in(uint32_t id) const { return id == kNone ? SliceStackId::kEmpty : entries_[id].inner_stack; }
  SliceStackId stack_below(SliceStackId parent, StringId name);
  void set_stacks(Entry& entry, SliceStackId below);
  void refresh(uint32_t id);
  static void update_self_time(Entry& entry, int64_t time_ns);
  void settle_waiting();
  void move_children_out(uint32_t id);
  void share_time(Entry& inner, uint32_t outer, int64_t time_ns);
  void detach(uint32_t id, int64_t time_ns);
  void report(uint32_t id);
  void unlink(Entry& entry);

  SelfTime::Sink sink_;
  SliceStacks stacks_;
  std::vector<Entry> entries_;
  std::vector<uint32_t> unused_;
  std::vector<uint32_t> latest_;  // For each lane, the end of its list.
  std::vector<uint32_t> waiting_;
  std::vector<uint32_t> stale_;  // For refresh().
  uint64_t moves_ = 0;
  uint64_t too_deep_ = 0;
};

}  // namespace traceconv
