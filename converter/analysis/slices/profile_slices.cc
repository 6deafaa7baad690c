#include "converter/analysis/slices/profile_slices.h"

#include <algorithm>

#include "converter/analysis/names.h"
#include "converter/ir/conventions.h"

namespace traceconv {

void ProfileSlices::hold(const Chunk& batch) {
  Chunk& named = *held_.emplace_back(Held{Chunk::create()}).events;
  for (const Event& event : batch.events) {
    const std::string_view name = names_.of(event);
    named.add(event, {event.stack(), name.empty() ? event.name() : name, event.fields(), event.attributes()});
  }
  for (Event& event : named.events) {
    if (names_.is_of_clang(event)) follow(event);
  }
}

void ProfileSlices::follow(Event& event) {
  constexpr size_t kMaxOpen = 1024;
  const bool is_header = (event.kind == Kind::kAsyncBegin || event.kind == Kind::kAsyncEnd) &&
                         catalog_[event.type].category == kClangHeaders;
  if (!is_header && (event.kind != Kind::kComplete || !event_name(catalog_, event).starts_with("Parse"))) return;
  if (is_header) event.kind = event.kind == Kind::kAsyncBegin ? Kind::kBegin : Kind::kEnd;
  std::vector<Open>& open = open_[event.track];
  end_parsing(open, event.time_ns);
  if (event.kind == Kind::kEnd) {
    const auto header = std::find_if(open.rbegin(), open.rend(), [](const Open& o) { return o.parsing == nullptr; });
    if (header == open.rend()) return;
    for (auto inner = open.rbegin(); inner != header; ++inner)
      inner->parsing->value = saturating_sub(event.time_ns, inner->start_ns);
    open.erase(header.base() - 1, open.end());
  } else if (open.size() < kMaxOpen) {
    open.push_back({event.time_ns, is_header ? nullptr : &event, released_ + held_.size() - 1});
    if (!is_header) held_.back().parsing_until_ns = std::max(held_.back().parsing_until_ns, event.end_ns());
  }
}

// A header that is open at `now_ns` has outlasted the slices that ended before.
void ProfileSlices::end_parsing(std::vector<Open>& open, int64_t now_ns) {
  int64_t next_header_ns = kInt64Max;
  for (size_t i = open.size(); i-- > 0;) {
    const Open slice = open[i];
    if (slice.parsing == nullptr) {
      next_header_ns = slice.start_ns;
    } else if (slice.batch < released_ || slice.parsing->end_ns() < now_ns) {
      if (slice.batch >= released_ && next_header_ns < slice.parsing->end_ns())
        slice.parsing->value = saturating_sub(next_header_ns, slice.start_ns);
      open.erase(open.begin() + static_cast<ptrdiff_t>(i));
    }
  }
}

ChunkPtr ProfileSlices::release(int64_t now_ns) {
  if (held_.empty()) return nullptr;
  if (held_.front().parsing_until_ns >= now_ns && now_ns != kInt64Max && held_.size() <= kMaxHeld) return nullptr;
  ChunkPtr ready = held_.front().events;
  for (const Event& event : ready->events) {
    if (event.kind == Kind::kComplete && open_.find(event.track) != nullptr) end_parsing(open_[event.track], now_ns);
  }
  held_.pop_front();
  ++released_;
  return ready;
}

}  // namespace traceconv
