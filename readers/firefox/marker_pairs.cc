#include "readers/firefox/marker_pairs.h"

#include "converter/analysis/slices/folded_slice.h"
#include "readers/firefox/losses.h"

namespace traceconv::firefox {

void MarkerPairs::add(const Event& half) {
  constexpr size_t kMostOpenBytes = size_t{16} << 20;
  constexpr size_t kBytesPerStart = 256;
  const auto named = open_.find(half.name());
  if (half.kind == Kind::kBegin) {
    (named != open_.end() ? named->second : open_[std::string(half.name())]).emplace_back(half);
    ++open_count_;
    open_bytes_ += kBytesPerStart + half.data_size;
    if (open_bytes_ < kMostOpenBytes) return;
    trace_.losses.add(kTooManyStarts, open_count_);
    return end_thread();
  }
  if (named == open_.end()) {
    Event instant = half;
    instant.kind = Kind::kInstant;
    trace_.losses.add(kEndWithoutStart);
    return trace_.add(instant, data_of(half));
  }
  const Event& start = *named->second.back();
  Event slice = start;
  slice.kind = Kind::kComplete;
  slice.value = static_cast<uint64_t>(std::max<int64_t>(0, saturating_sub(half.time_ns, start.time_ns)));
  attributes_.clear();
  append_merged_attributes(trace_.catalog, start, &half, attributes_);
  trace_.add(
      slice,
      {.stack = (start.depth != 0 ? start : half).stack(), .name = half.name(), .attributes = attributes_.view()});
  ++joined_;
  --open_count_;
  open_bytes_ -= kBytesPerStart + start.data_size;
  named->second.pop_back();
  if (named->second.empty()) open_.erase(named);
}

void MarkerPairs::end_thread() {
  for (const auto& [name, starts] : open_) {
    for (const OwnedEvent& start : starts) trace_.add(*start, data_of(*start));
  }
  open_.clear();
  open_count_ = open_bytes_ = 0;
  if (joined_ != 0) trace_.count("marker", std::exchange(joined_, 0));
}

}  // namespace traceconv::firefox
