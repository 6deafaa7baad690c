#include "app/pipeline/tally.h"

#include "converter/base/text/text.h"

namespace traceconv {

TimeSpan Tally::add(Chunk& chunk) {
  if (!chunk.summary.is_made) chunk.summarize();
  const ChunkSummary& summary = chunk.summary;
  for (const auto& [type, count] : summary.types) by_type_[type] += count;
  for (size_t i = 0; i < summary.leaves.size(); ++i) {
    constexpr size_t kAhead = 16;  // Leaves are all over their table.
    if (i + kAhead < summary.leaves.size()) leaves_.prefetch(summary.leaves[i + kAhead].id);
    leaves_.add(summary.leaves[i].id, summary.leaves[i].count);
  }
  if (count_frames_) add_frames(chunk);
  rows_ += chunk.events.size();
  charge_.set(leaves_.memory() + frames_.memory());
  return {summary.first_ns, summary.last_ns};
}

void Tally::add_frames(const Chunk& chunk) {
  for (const Event& event : chunk.events) {
    if (event.has(Event::kDerived) && event.kind != Kind::kSample) continue;
    for (const FrameId frame : event.stack()) frames_.add(frame);
  }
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
