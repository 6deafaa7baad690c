#include "app/pipeline/tally.h"

#include "converter/base/text/text.h"

namespace traceconv {

TimeSpan Tally::add(const Chunk& chunk) {
  TimeSpan span;
  const std::vector<Event>& events = chunk.events;
  for (size_t i = 0; i < events.size(); ++i) {
    // The chunk comes from another core, and leaves are all over their table.
    constexpr size_t kAhead = 16;
    if (i + 2 * kAhead < events.size() && events[i + kAhead].depth != 0) {
      __builtin_prefetch(events[i + 2 * kAhead].data);
      leaves_.prefetch(events[i + kAhead].stack().front());
    }
    const Event& event = events[i];
    span.include({event.time_ns, event.kind == Kind::kComplete ? event.end_ns() : event.time_ns});
    if (event.has(Event::kDerived)) {
      if (event.kind != Kind::kSample) continue;
    } else {
      ++by_type_[event.type];
    }
    if (event.depth == 0) continue;
    leaves_.add(event.stack().front());
    if (!count_frames_) continue;
    for (const FrameId frame : event.stack()) frames_.add(frame);
  }
  rows_ += chunk.events.size();
  charge_.set(leaves_.memory() + frames_.memory());
  return span;
}

void Tally::add_without_row(std::string_view source_name, uint64_t events) {
  if (events != 0) without_row_[repair_utf8(source_name)] += events;
}

void Tally::fill(const Catalog& catalog, Report& report) const {
  report.by_type = {without_row_.begin(), without_row_.end()};
  for (uint32_t i = 1; i < by_type_.size(); ++i) {
    const RecordType& type = catalog[TypeId{i}];
    const uint64_t count = *by_type_.find(TypeId{i});
    if (count != 0) report.by_type[type.counted_name()] += count;
  }
  report.events = report.frames = report.named_frames = 0;
  for (const auto& type : report.by_type) report.events += type.second;
  for (uint32_t i = 1; i < frames_.size(); ++i) {
    const uint64_t count = frames_[FrameId{i}];
    report.frames += count;
    if (catalog[FrameId{i}].symbol() != SymbolId::kNone) report.named_frames += count;
  }
}

}  // namespace traceconv
