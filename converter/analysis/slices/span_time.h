#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <vector>

#include "converter/analysis/slices/self_time.h"

namespace traceconv {

// The part of SelfTime for spans (converter/ir/spans.h): a span has the time during which none of its children ran,
// wherever they ran. Times must never go back.
class SpanTime {
 public:
  SpanTime(const Workspace& workspace, SliceStacks& stacks, SelfTime::Sink sink);

  // Both take async events, and return false for one that is not of a span.
  bool begin(const Event& event, StringId name);
  bool end(const Event& event);
  // Call it before the time moves on.
  void settle() {
    if (!unplaced_.empty()) place_all();
  }
  // Ends the spans that still run, and returns their names.
  std::vector<StringId> finish(int64_t time_ns);

  // For who gives the stacks new ids. Valid until the next begin().
  std::vector<SliceStackId*> stacks_in_use();
  uint64_t too_deep() const { return too_deep_; }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  // A span id, for as long as a span or a child of it runs.
  struct Family {
    uint64_t id = 0;
    int64_t covered_ns = 0;  // How long it has had children, up to `since_ns`.
    int64_t since_ns = 0;
    uint32_t children = 0;
    uint32_t users = 0;
    uint32_t span = kNone;

    int64_t covered_at(int64_t time_ns) const {
      return children == 0 ? covered_ns : saturating_add(covered_ns, saturating_sub(time_ns, since_ns));
    }
  };
  struct Span {
    int64_t start_ns = 0;
    int64_t covered_before_ns = 0;
    uint32_t family = kNone;  // kNone once it has ended.
    uint32_t parent = kNone;  // A family.
    uint32_t outer = kNone;   // The span around it under its key.
    StringId name = StringId::kNone;
    TrackId track = TrackId::kNone;
    SliceStackId stack = SliceStackId::kEmpty;
    bool is_placed = false;
  };

  uint32_t family_of(uint64_t id);
  void leave(uint32_t family);
  void count_child(uint32_t family, int change, int64_t time_ns);
  SliceStackId stack_of_names(const Value& names);
  SliceStackId below(SliceStackId stack, StringId name);
  void place_all();
  void report(uint32_t index, int64_t time_ns);

  Catalog& catalog_;
  SliceStacks& stacks_;
  SelfTime::Sink sink_;
  MemoryCharge charge_;

  std::vector<Span> spans_;
  std::vector<uint32_t> unused_spans_;
  std::vector<Family> families_;
  std::vector<uint32_t> unused_families_;
  tsl::robin_map<uint64_t, uint32_t, NumberHash> family_by_id_;
  tsl::robin_map<uint64_t, uint32_t, NumberHash> innermost_by_key_;
  std::vector<uint32_t> unplaced_;  // Those that began just now, perhaps before their parent.
  std::vector<uint32_t> chain_;
  uint64_t too_deep_ = 0;
};

}  // namespace traceconv
