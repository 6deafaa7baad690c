#include "converter/analysis/slices/flow_ties.h"

#include <algorithm>
#include <tuple>

#include "converter/ir/attributes.h"

namespace traceconv {

void FlowTies::note(const Event& event, int32_t arrival) {
  if (is_flow_point(event.kind)) return points_.push_back({event.value, arrival, event.track});
  for (AttributeReader in(event.attributes()); in.more();) {
    const Attribute attribute = in.next();
    if (is_flow(attribute.kind)) points_.push_back({attribute.value.bits, arrival, event.track});
  }
}

FlowTies::Tie* FlowTies::end_moment() {
  std::sort(points_.begin(), points_.end(),
            [](const Point& a, const Point& b) { return std::tie(a.key, a.arrival) < std::tie(b.key, b.arrival); });
  std::vector<Point> tied;
  for (size_t i = 0; i < points_.size(); ++i) {
    const bool follows = i > 0 && points_[i - 1].key == points_[i].key;
    if (follows || (i + 1 < points_.size() && points_[i + 1].key == points_[i].key)) tied.push_back(points_[i]);
  }
  points_.clear();
  if (tied.empty()) return nullptr;

  Tie& tie = ties_.emplace_front();
  tie.place_ = ties_.begin();
  tie.points_ = std::move(tied);
  for (const Point& point : tie.points_) tie.tracks_.push_back(point.track);
  std::sort(tie.tracks_.begin(), tie.tracks_.end());
  tie.tracks_.erase(std::unique(tie.tracks_.begin(), tie.tracks_.end()), tie.tracks_.end());
  tie.memory_ = static_cast<int64_t>(sizeof(Tie) + 2 * tie.points_.size() * sizeof(Point));
  charge_.add(tie.memory_);
  return &tie;
}

bool FlowTies::involves(const Tie& tie, TrackId track) {
  return std::binary_search(tie.tracks_.begin(), tie.tracks_.end(), track);
}

void FlowTies::hold(Tie& tie, const FoldedSlice& slice, int32_t arrival) {
  tie.item_by_arrival_.emplace_back(arrival, tie.items_.size());
  tie.items_.push_back({slice, OwnedEvent(*slice.event), slice.end != nullptr ? OwnedEvent(*slice.end) : OwnedEvent(),
                        tie.first_of_track_});
  const Item& item = tie.items_.back();
  const auto memory = static_cast<int64_t>(2 * sizeof(Item) + item.event->data_size + item.end->data_size);
  tie.memory_ += memory;
  charge_.add(memory);
}

void FlowTies::end_track(Tie& tie) {
  tie.first_of_track_ = tie.items_.size();
  if (++tie.tracks_ended_ < tie.tracks_.size()) return;
  write(tie);
  charge_.add(-tie.memory_);
  ties_.erase(tie.place_);
}

// Each point in its order of arrival, after whatever precedes it on its track.
void FlowTies::write(Tie& tie) {
  std::vector<Item>& items = tie.items_;
  std::sort(tie.item_by_arrival_.begin(), tie.item_by_arrival_.end());
  const auto item_of = [&tie](const Point& point) {
    return std::ranges::lower_bound(tie.item_by_arrival_, std::pair(point.arrival, size_t{0}))->second;
  };
  size_t written = 0;
  const auto write_up_to = [&](size_t last) {
    size_t first = last + 1;
    while (first > items[last].first_of_track && items[first - 1].written_as == 0) --first;
    for (; first <= last; ++first) {
      Item& item = items[first];
      item.written_as = ++written;
      sink_.on_slice(
          {&*item.event, item.slice.end != nullptr ? &*item.end : nullptr, item.slice.end_ns, item.slice.lane});
    }
  };

  std::vector<Point> by_arrival = tie.points_;
  std::ranges::sort(by_arrival, {}, &Point::arrival);
  for (const Point& point : by_arrival) write_up_to(item_of(point));
  for (size_t index = 0; index < items.size(); ++index) write_up_to(index);

  for (size_t i = 1; i < tie.points_.size(); ++i) {
    const Point& earlier = tie.points_[i - 1];
    const Point& later = tie.points_[i];
    if (earlier.key == later.key && items[item_of(later)].written_as < items[item_of(earlier)].written_as) ++swapped_;
  }
}

}  // namespace traceconv
