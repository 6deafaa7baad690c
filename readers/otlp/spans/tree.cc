#include "readers/otlp/spans/tree.h"

#include <algorithm>
#include <utility>

#include "converter/base/hash.h"
#include "converter/ir/conventions.h"
#include "converter/ir/spans.h"
#include "readers/otlp/losses.h"

namespace traceconv::otlp {
namespace {

constexpr size_t kFewSpans = 24;  // These are searched without an index.

// Viewers would otherwise make a track for each name, and names can be data.
void name_track(Buffer& attributes) {
  add_attribute(attributes, AttributeKind::kProperty, kAsyncTrack).string("spans");
}

}  // namespace

void SpanTree::add(std::string_view records, uint64_t first_key, bool goes_on, const Sink& sink) {
  sink_ = &sink;
  for (uint64_t number = first_key; !records.empty(); ++number) {
    const auto record = load<SpanRecord>(records.data());
    if (record.is_link()) {
      links_.push_back({record.id, record.parent});
    } else {
      nodes_.push_back({record, records.data() + sizeof(SpanRecord), number, number, record.start_ns});
    }
    records.remove_prefix(record.size);
    if (!records.empty() && load<SpanRecord>(records.data()).trace == record.trace) continue;
    write_trace();
    records.empty() && goes_on ? keep_for_next_part() : nodes_.clear();
    links_.clear();
  }
  flush();
  losses_.add(kNoParent, std::exchange(orphans_, 0));
  losses_.add(kManyArrows, std::exchange(lost_arrows_, 0));
}

void SpanTree::write_trace() {
  if (nodes_.size() > kFewSpans) {
    by_id_ = {};
    for (uint32_t index = 0; index < nodes_.size(); ++index) {
      const uint64_t id = nodes_[index].record.id;
      if (find(id) == kNone) by_id_.insert(hash_pair(id, 0), index);
    }
  }
  for (uint32_t index = 0; index < nodes_.size(); ++index) adopt(index);
  for (uint32_t index = 0; index < links_.size(); ++index) {
    const uint32_t target = find(links_[index].target);
    if (target != kNone && take_arrow(nodes_[target]))
      links_[index].next = std::exchange(nodes_[target].first_link, index);
  }
  for (uint32_t index = 0; index < nodes_.size(); ++index) {
    if (nodes_[index].parent == kNone) write_from(index);
  }
  // What is left hangs on a circle of parents.
  for (uint32_t index = 0; index < nodes_.size(); ++index) {
    Node& node = nodes_[index];
    if (node.is_visited) continue;
    node.parent = kNone;
    node.record.parent = 0;
    node.is_nested = node.has_arrow = false;
    ++orphans_;
    write_from(index);
  }
}

// Of several spans with one id, the first.
uint32_t SpanTree::find(uint64_t id) const {
  const auto has_id = [&](uint32_t index) { return nodes_[index].record.id == id; };
  if (nodes_.size() > kFewSpans) return by_id_.find(hash_pair(id, 0), has_id);
  for (uint32_t index = 0; index < nodes_.size(); ++index) {
    if (has_id(index)) return index;
  }
  return kNone;
}

void SpanTree::adopt(uint32_t index) {
  Node& node = nodes_[index];
  const SpanRecord& span = node.record;
  if (span.parent == 0) return;
  node.parent = find(span.parent);
  if (node.parent == kNone) {
    orphans_ += node.is_written ? 0 : 1;
    return;
  }
  Node& parent = nodes_[node.parent];
  (parent.last_child == kNone ? parent.first_child : nodes_[parent.last_child].next_sibling) = index;
  parent.last_child = index;
  if (node.is_written) return;
  // Of two ends at one time, the one that was written first comes first.
  const int64_t last_ns = parent.record.end_ns - (parent.is_written ? 1 : 0);
  node.is_nested =
      span.resource == parent.record.resource && span.start_ns >= parent.busy_until_ns && span.end_ns <= last_ns;
  if (node.is_nested) parent.busy_until_ns = span.end_ns;
  node.has_arrow = !node.is_nested && take_arrow(parent);
}

bool SpanTree::take_arrow(Node& node) {
  const bool has_room = !node.is_written && node.arrows < kMaxArrows;
  has_room ? void(++node.arrows) : void(++lost_arrows_);
  return has_room;
}

// Depth first, so that among rows of one time a parent begins before its children, and ends after them.
void SpanTree::write_from(uint32_t root) {
  uint32_t current = root;
  uint32_t next = nodes_[root].first_child;
  begin(nodes_[root]);
  while (current != kNone) {
    if (next == kNone) {
      const Node& node = nodes_[current];
      if (!node.is_written) {
        add_row({.time_ns = node.record.end_ns,
                 .value = node.key,
                 .type = types_.span,
                 .track = TrackId{node.record.resource},
                 .kind = Kind::kAsyncEnd,
                 .flags = Event::kDerived},
                {});
      }
      next = node.next_sibling;
      current = node.parent;
    } else if (nodes_[next].is_visited) {
      next = nodes_[next].next_sibling;
    } else {
      current = std::exchange(next, nodes_[next].first_child);
      begin(nodes_[current]);
    }
  }
}

void SpanTree::begin(Node& node) {
  node.is_visited = true;
  if (node.is_written) return;
  const SpanRecord& span = node.record;
  if (node.is_nested) node.key = nodes_[node.parent].key;
  attributes_.clear();
  add_ids(span.trace, span.id, attributes_);
  if (node.parent != kNone) {
    const Node& parent = nodes_[node.parent];
    if (span.start_ns < parent.record.start_ns || span.start_ns >= parent.record.end_ns) add_ancestors(node);
  }
  add_attribute(attributes_, AttributeKind::kProperty, kParentSpan).unsigned_integer(span.parent);
  add_arrows(node);
  attributes_.append({node.rest + span.name_size, span.attributes_size});
  if (wants_args_) {
    attributes_.append(origins_.args_of_scope(span.scope));
    if (!node.is_nested) name_track(attributes_);
  }
  add_row({.time_ns = span.start_ns,
           .value = node.key,
           .type = types_.span,
           .track = TrackId{span.resource},
           .kind = Kind::kAsyncBegin},
          {.name = node.name(), .attributes = attributes_.view()});
  add_events(node);
}

void SpanTree::add_ancestors(const Node& node) {
  constexpr size_t kMaxBytes = 4096;
  constexpr size_t kBytesPerName = 8;
  names_.clear();
  size_t bytes = 0;
  for (uint32_t index = node.parent; index != kNone; index = nodes_[index].parent) {
    bytes += kBytesPerName + nodes_[index].record.name_size;
    if (bytes > kMaxBytes) {
      losses_.add(kLongAncestry);
      break;
    }
    names_.push_back(nodes_[index].name());
  }
  ValueWriter out = add_attribute(attributes_, AttributeKind::kProperty, kSpanAncestors);
  const size_t begun = out.begin_array();
  std::for_each(names_.rbegin(), names_.rend(), [&](std::string_view name) { out.string(name); });
  out.end(begun);
}

// A flow cannot go back in time, so it starts at a child that begins before its parent.
void SpanTree::add_arrows(const Node& node) {
  const auto add = [this](bool starts, uint64_t key) {
    add_attribute(attributes_, starts ? AttributeKind::kFlow : AttributeKind::kFlowEnd).unsigned_integer(key);
  };
  if (node.has_arrow) add(node.record.start_ns < nodes_[node.parent].record.start_ns, node.number);
  if (node.arrows == 0) return;
  for (uint32_t index = node.first_child; index != kNone; index = nodes_[index].next_sibling) {
    const Node& child = nodes_[index];
    if (child.has_arrow) add(child.record.start_ns >= node.record.start_ns, child.number);
  }
  for (uint32_t index = node.first_link; index != kNone; index = links_[index].next) add(true, links_[index].key);
}

void SpanTree::add_events(const Node& node) {
  const SpanRecord& span = node.record;
  const char* const end = node.rest + (span.size - sizeof(SpanRecord));
  for (const char* at = node.rest + span.name_size + span.attributes_size; at != end;) {
    const auto time_ns = load<int64_t>(at);
    ValueReader in({at + sizeof(time_ns), end});
    const std::string_view name = in.key();
    const std::string_view args = in.key();
    at = in.position();
    attributes_.clear();
    if (wants_args_) {
      add_ids(span.trace, span.id, attributes_);
      attributes_.append(args);
      if (time_ns < span.start_ns || time_ns > span.end_ns) name_track(attributes_);
    }
    add_row({.time_ns = time_ns,
             .value = node.key,
             .type = types_.event,
             .track = TrackId{span.resource},
             .kind = Kind::kAsyncInstant},
            {.name = name, .attributes = attributes_.view()});
  }
}

void SpanTree::add_row(const Event& row, const EventData& data) {
  if (rows_ == nullptr) rows_ = Chunk::create();
  rows_->add(row, data);
  if (rows_->full()) flush();
}

void SpanTree::flush() {
  if (rows_ == nullptr) return;
  rows_->sort_by_time();
  (*sink_)(std::exchange(rows_, nullptr));
}

// Later spans may be children of those that still run, or of the latest.
void SpanTree::keep_for_next_part() {
  constexpr size_t kLatest = 1024;
  constexpr size_t kMaxKeptBytes = size_t{2} << 20;
  std::vector<Node> kept;
  Buffer names;
  for (size_t index = 0; index < nodes_.size(); ++index) {
    const Node& node = nodes_[index];
    if (node.record.end_ns < nodes_.back().record.start_ns && index + kLatest < nodes_.size()) continue;
    if (kept.size() * sizeof(Node) + names.size() > kMaxKeptBytes) break;
    kept.push_back({.record = node.record, .key = node.key, .busy_until_ns = node.busy_until_ns, .is_written = true});
    names.append(node.name());
  }
  const char* name = names.data();
  for (Node& node : kept) node.rest = std::exchange(name, name + node.record.name_size);
  nodes_.swap(kept);
  kept_names_.swap(names);
}

}  // namespace traceconv::otlp
