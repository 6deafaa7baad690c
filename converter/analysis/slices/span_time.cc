#include "converter/analysis/slices/span_time.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "converter/ir/spans.h"

namespace traceconv {
namespace {

struct SpanIds {
  uint64_t trace = 0;  // A hash.
  uint64_t span = 0;
  uint64_t parent = 0;
  Value ancestors;
};

std::optional<SpanIds> span_ids_in(std::string_view attributes) {
  if (!attributes.starts_with(static_cast<char>(AttributeKind::kTraceId))) return std::nullopt;
  SpanIds ids;
  for (AttributeReader in(attributes); in.more();) {
    const Attribute attribute = in.next();
    if (attribute.kind == AttributeKind::kTraceId) ids.trace = hash_bytes(attribute.value.bytes);
    if (attribute.kind == AttributeKind::kSpanId) ids.span = attribute.value.bits;
    if (attribute.kind != AttributeKind::kProperty) continue;
    if (attribute.key == kSpanAncestors) ids.ancestors = attribute.value;
    if (attribute.key != kParentSpan) continue;
    ids.parent = attribute.value.bits;
    return ids;
  }
  return std::nullopt;
}

template <typename T>
uint32_t store_in_unused(std::vector<T>& items, std::vector<uint32_t>& unused, const T& item) {
  if (unused.empty()) {
    items.push_back(item);
    return static_cast<uint32_t>(items.size() - 1);
  }
  const uint32_t index = unused.back();
  unused.pop_back();
  items[index] = item;
  return index;
}

}  // namespace

SpanTime::SpanTime(const Workspace& workspace, SliceStacks& stacks, SelfTime::Sink sink)
    : catalog_(workspace.catalog),
      stacks_(stacks),
      sink_(std::move(sink)),
      charge_(workspace.budget, "open spans and distinct stacks of spans") {}

bool SpanTime::begin(const Event& event, StringId name) {
  const std::optional<SpanIds> ids = span_ids_in(event.attributes());
  if (!ids) return false;
  Span span{.start_ns = event.time_ns, .name = name, .track = event.track};
  uint32_t& innermost = innermost_by_key_.try_emplace(event.value, kNone).first.value();
  span.outer = innermost;
  if (span.outer != kNone) {  // If the parent was filtered out, this is the nearest ancestor that is left.
    span.parent = spans_[span.outer].family;
    ++families_[span.parent].users;
  } else if (ids->parent != 0 && ids->parent != ids->span) {
    span.parent = family_of(hash_pair(ids->trace, ids->parent));
  }
  if (span.parent != kNone) count_child(span.parent, 1, event.time_ns);
  span.family = family_of(hash_pair(ids->trace, ids->span));
  span.covered_before_ns = families_[span.family].covered_at(event.time_ns);
  span.is_placed = ids->ancestors.kind == ValueKind::kArray;
  if (span.is_placed) span.stack = below(stack_of_names(ids->ancestors), name);
  innermost = families_[span.family].span = store_in_unused(spans_, unused_spans_, span);
  if (!span.is_placed) unplaced_.push_back(innermost);

  constexpr size_t kTableBytes = 64;
  charge_.set(spans_.size() * (sizeof(Span) + kTableBytes) + families_.size() * (sizeof(Family) + kTableBytes) +
              stacks_.memory());
  return true;
}

bool SpanTime::end(const Event& event) {
  if (innermost_by_key_.empty()) return false;
  const auto innermost = innermost_by_key_.find(event.value);
  if (innermost == innermost_by_key_.end()) return false;
  const uint32_t index = innermost->second;
  if (spans_[index].outer == kNone) {
    innermost_by_key_.erase(innermost);
  } else {
    innermost.value() = spans_[index].outer;
  }
  settle();
  report(index, event.time_ns);
  return true;
}

std::vector<StringId> SpanTime::finish(int64_t time_ns) {
  settle();
  std::vector<StringId> names;
  for (uint32_t index = 0; index < spans_.size(); ++index) {
    if (spans_[index].family == kNone) continue;
    names.push_back(spans_[index].name);
    report(index, time_ns);
  }
  innermost_by_key_.clear();
  return names;
}

std::vector<SliceStackId*> SpanTime::stacks_in_use() {
  std::vector<SliceStackId*> stacks;
  for (Span& span : spans_) {
    if (span.family != kNone) stacks.push_back(&span.stack);
  }
  return stacks;
}

uint32_t SpanTime::family_of(uint64_t id) {
  const auto [entry, is_new] = family_by_id_.try_emplace(id);
  if (is_new) entry.value() = store_in_unused(families_, unused_families_, {.id = id});
  ++families_[entry->second].users;
  return entry->second;
}

void SpanTime::leave(uint32_t family) {
  if (--families_[family].users != 0) return;
  family_by_id_.erase(families_[family].id);
  unused_families_.push_back(family);
}

void SpanTime::count_child(uint32_t family, int change, int64_t time_ns) {
  Family& entry = families_[family];
  entry.covered_ns = entry.covered_at(time_ns);
  entry.since_ns = time_ns;
  entry.children += change;
}

SliceStackId SpanTime::stack_of_names(const Value& names) {
  SliceStackId stack = SliceStackId::kEmpty;
  for (ValueReader in(names.bytes); in.more();) stack = below(stack, catalog_.intern(in.value().bytes));
  return stack;
}

SliceStackId SpanTime::below(SliceStackId stack, StringId name) {
  if (stacks_[stack].depth < SelfTime::kMaxDepth) return stacks_.child(stack, name);
  ++too_deep_;
  return stack;
}

// Gives each new span its stack, parents first. A circle of parents ends at a span whose stack is still empty.
void SpanTime::place_all() {
  for (uint32_t index : unplaced_) {
    while (index != kNone && !std::exchange(spans_[index].is_placed, true)) {
      chain_.push_back(index);
      const Span& span = spans_[index];
      index = span.outer != kNone || span.parent == kNone ? span.outer : families_[span.parent].span;
    }
    SliceStackId stack = index == kNone ? SliceStackId::kEmpty : spans_[index].stack;
    for (; !chain_.empty(); chain_.pop_back()) {
      Span& span = spans_[chain_.back()];
      stack = span.stack = below(stack, span.name);
    }
  }
  unplaced_.clear();
}

void SpanTime::report(uint32_t index, int64_t time_ns) {
  Span& span = spans_[index];
  Family& family = families_[span.family];
  const int64_t covered_ns = family.covered_at(time_ns) - span.covered_before_ns;
  const int64_t self_ns = std::max<int64_t>(0, saturating_sub(time_ns, span.start_ns) - covered_ns);
  sink_({time_ns, self_ns, span.track, span.stack, /*is_async=*/true, span.start_ns});
  if (family.span == index) family.span = kNone;
  leave(std::exchange(span.family, kNone));
  if (span.parent != kNone) {
    count_child(span.parent, -1, time_ns);
    leave(span.parent);
  }
  unused_spans_.push_back(index);
}

}  // namespace traceconv
