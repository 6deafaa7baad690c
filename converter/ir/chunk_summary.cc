#include "converter/ir/chunk_summary.h"

#include <algorithm>
#include <array>

namespace traceconv {
namespace {

// Adds up the ids that come often. One that loses its place to another goes to the list as it is.
template <typename Id>
class IdCounter {
 public:
  using Count = ChunkSummary::Count<Id>;

  explicit IdCounter(std::vector<Count>& list) : list_(list) { list.clear(); }

  [[gnu::always_inline]] void add(Id id) {
    Count& place = places_[index_of(id) % places_.size()];
    if (place.id != id) {
      if (place.count != 0) list_.push_back(place);
      place = {id, 0};
    }
    ++place.count;
  }
  void finish() {
    for (const Count& place : places_) {
      if (place.count != 0) list_.push_back(place);
    }
  }

 private:
  std::vector<Count>& list_;
  std::array<Count, 128> places_{};
};

}  // namespace

void ChunkSummary::make(std::span<const Event> events) {
  IdCounter<TypeId> type_counter(types);
  IdCounter<FrameId> leaf_counter(leaves);
  int64_t first = kInt64Max;
  int64_t last = kInt64Min;
  int64_t last_end = kInt64Min;
  bool goes_back = false;
  KindSet seen;
  for (const Event& event : events) {
    if (event.time_ns < last) goes_back = true;
    first = std::min(first, event.time_ns);
    last = std::max(last, event.time_ns);
    seen.add(event.kind);
    if (event.kind == Kind::kComplete) last_end = std::max(last_end, event.end_ns());
    if (!event.has(Event::kDerived)) {
      type_counter.add(event.type);
    } else if (event.kind != Kind::kSample) {
      continue;
    }
    if (event.depth != 0) leaf_counter.add(event.stack().front());
  }
  type_counter.finish();
  leaf_counter.finish();
  is_made = true;
  is_in_order = !goes_back;
  first_ns = first;
  last_ns = std::max(last, last_end);
  kinds = seen;
}

}  // namespace traceconv
