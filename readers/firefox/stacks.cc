#include "readers/firefox/stacks.h"

#include "readers/firefox/losses.h"

namespace traceconv::firefox {

Stacks::Stacks(TraceBuilder& trace, const Document& document, const Value& tables, Frames frames)
    : charge_(trace.budget, "distinct stacks") {
  const bool has_callers = !frames.as_caller.empty();
  const Value table = json::member(tables, "stackTable");
  const bool has_offsets = has_column(table, "prefixOffset");
  TableRows row(document, table, {"frame", has_offsets ? "prefixOffset" : "prefix"}, 2, &trace.losses);
  charge_.set(row.left() * (sizeof(Node) + (has_callers ? sizeof(FrameId) : 0)));
  nodes_.reserve(row.left());
  leaves_.reserve(has_callers ? row.left() : 0);
  while (nodes_.size() < kRoot && row.next()) {
    const bool is_root = std::isnan(row[1]) || row[1] == (has_offsets ? 0 : -1);
    // A parent must come first, so there is no cycle.
    const auto parent = index_below(has_offsets ? static_cast<double>(nodes_.size()) - row[1] : row[1], nodes_.size());
    const auto frame = index_below(row[0], frames.as_leaf.size());
    frames.bad_indexes += frame && (parent || is_root) ? 0 : 1;
    const FrameId leaf = frame ? frames.as_leaf[*frame] : trace.catalog.intern_frame(MappingId::kNone, 0, false);
    nodes_.push_back(
        {static_cast<uint32_t>(parent.value_or(kRoot)), frame && has_callers ? frames.as_caller[*frame] : leaf});
    if (has_callers) leaves_.push_back(leaf);
  }
  if (!document.fault()) trace.losses.add(kBadIndex, frames.bad_indexes);
}

bool Stacks::find(double index, std::vector<FrameId>& stack) const {
  stack.clear();
  const std::optional<size_t> leaf = index_below(index, nodes_.size());
  if (!leaf) return std::isnan(index);
  // One frame beyond the limit makes the chunk count the cut.
  for (size_t at = *leaf; at != kRoot && stack.size() <= kMaxStackDepth; at = nodes_[at].parent)
    stack.push_back(nodes_[at].frame);
  if (!leaves_.empty()) stack.front() = leaves_[*leaf];
  return true;
}

}  // namespace traceconv::firefox
