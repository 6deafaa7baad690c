#include "converter/analysis/slices/parents_first.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace traceconv {
namespace {

// More than this at one time is ordered in parts.
constexpr size_t kMaxHeldBytes = 256 << 10;

bool is_complete_slice(const Event& event) { return event.kind == Kind::kComplete; }

}  // namespace

ChunkPtr ParentsFirst::add(const ChunkPtr& batch) {
  if (held_ == nullptr && !batch->kinds.has(Kind::kComplete)) return batch;
  const std::shared_ptr<Chunk> ordered = Chunk::create();
  std::vector<Event>& events = ordered->events;
  for (const ChunkPtr& part : {std::exchange(held_, nullptr), batch}) {
    if (part == nullptr) continue;
    events.insert(events.end(), part->events.begin(), part->events.end());
    ordered->borrow(part);
  }
  order(events);

  auto first_held = events.end();
  size_t bytes = 0;
  for (auto event = events.end(); event != events.begin() && (--event)->time_ns == events.back().time_ns;) {
    bytes += sizeof(Event) + event->data_size;
    if (bytes > kMaxHeldBytes) break;
    if (is_complete_slice(*event)) first_held = event;
  }
  if (first_held == events.end()) return ordered;
  const std::shared_ptr<Chunk> held = Chunk::create();
  std::for_each(first_held, events.end(), [&](const Event& event) { held->add(event, data_of(event)); });
  held_ = held;
  events.erase(first_held, events.end());
  return events.empty() ? nullptr : ordered;
}

ChunkPtr ParentsFirst::finish() { return std::exchange(held_, nullptr); }

void ParentsFirst::order(std::vector<Event>& events) {
  for (size_t next = 0; next < events.size();) {
    places_.clear();
    for (const int64_t time_ns = events[next].time_ns; next < events.size() && events[next].time_ns == time_ns;
         ++next) {
      if (is_complete_slice(events[next])) places_.push_back(&events[next]);
    }
    if (places_.size() < 2) continue;
    std::ranges::sort(places_,
                      [](const Event* a, const Event* b) { return std::tie(a->track, a) < std::tie(b->track, b); });
    const auto comes_first = [](const Event& a, const Event& b) {
      return std::tie(a.track, b.value) < std::tie(b.track, a.value);
    };
    slices_.clear();
    for (const Event* place : places_) slices_.push_back(*place);
    if (std::ranges::is_sorted(slices_, comes_first)) continue;
    std::ranges::stable_sort(slices_, comes_first);
    for (size_t i = 0; i < places_.size(); ++i) *places_[i] = slices_[i];
  }
}

}  // namespace traceconv
