#include "app/pipeline/stages/merge_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "converter/analysis/slices/slice_table.h"
#include "converter/ir/conventions.h"
#include "schemas/chrome_json.h"

namespace traceconv {
namespace {

uint64_t key_in_space(uint64_t key, uint32_t space) { return hash_pair(key, ~uint64_t{space}); }

// Whether the attribute is a JSON id that would meet those of other processes.
bool is_global_id(const Attribute& attribute) {
  if (attribute.kind != AttributeKind::kProperty) return false;
  if (attribute.key != chrome_json_schema::kId2) return attribute.key == chrome_json_schema::kId;
  ValueReader members(attribute.value.kind == ValueKind::kObject ? attribute.value.bytes : std::string_view());
  return !members.more() || members.key() != "local";
}

}  // namespace

KeyMerge::KeyMerge(MemoryBudget& budget, std::span<const Source> sources)
    : sources_(sources), charge_(budget, "flows without an end") {
  std::vector<TimeSpan> async_spans(sources.size());
  for (uint32_t i = 0; i < sources.size(); ++i) {
    const Source& source = sources[i];
    const TimeSpan span = source.span.shifted(source.offset_ns);
    Space space = source.first_part != i ? async_spaces_[source.first_part] : 0;
    const auto is_before_or_after = [&](Space other) {
      return async_spaces_[other] == other && sources[other].machine == source.machine &&
             (span.first_ns >= async_spans[other].last_ns || span.last_ns <= async_spans[other].first_ns);
    };
    while (source.first_part == i && space < i && !is_before_or_after(space)) ++space;
    async_spaces_.push_back(space);
    if (source.links.has_async) async_spans[space].include(span);
    if (source.links.has_async && !plain_async_) plain_async_ = space;
    if (source.links.has_flows && !plain_flows_) plain_flows_ = source.first_part;
  }
  index_open_flows();
}

void KeyMerge::index_open_flows() {
  for (uint32_t i = 0; i < sources_.size(); ++i) {
    for (const Links::OpenFlow& flow : sources_[i].links.open_flows) {
      PagedMemory::note_use(&flow);
      left_open_.push_back({flow, i});
    }
  }
  const auto rank = [this](const LeftOpen& left) { return std::tuple(left.flow.key, space_of(left), left.source); };
  std::sort(left_open_.begin(), left_open_.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  for (uint32_t i = 0; i < left_open_.size(); ++i) open_keys_.find_or_add(left_open_[i].flow.key, {i}).end = i + 1;
}

// That of the space's last input, or null.
KeyMerge::LeftOpen* KeyMerge::left_open_by(Space space, const OpenKey& key) {
  const auto first = left_open_.begin() + key.first;
  const auto after = std::partition_point(first, left_open_.begin() + key.end,
                                          [&](const LeftOpen& left) { return space_of(left) <= space; });
  return after != first && space_of(after[-1]) == space ? &after[-1] : nullptr;
}

void KeyMerge::change_keys(Event& event, uint32_t source) {
  const Space space = sources_[source].first_part;
  const uint64_t key = event.value;
  if (is_async(event.kind)) {
    if (async_spaces_[source] != plain_async_) event.value = key_in_space(key, async_spaces_[source]);
  } else if (event.kind >= Kind::kFlowStart && event.kind <= Kind::kFlowEnd) {
    const Role role = event.kind == Kind::kFlowStart  ? Role::kStart
                      : event.kind == Kind::kFlowStep ? Role::kStep
                                                      : Role::kEnd;
    event.value = flow_key(key, role, space, event.time_ns);
  }
  if (event.value != key || sources_[source].links.has_flow_attributes)
    change_attributes(event, space, event.value != key);
}

// The JSON writer prefers the source's ids to keys, so those must follow.
void KeyMerge::change_attributes(Event& event, Space space, bool has_new_id) {
  const auto is_affected = [&](const Attribute& a) { return is_flow(a.kind) || (has_new_id && is_global_id(a)); };
  bool has_any = false;
  for (AttributeReader in(event.attributes()); in.more() && !has_any;) has_any = is_affected(in.next());
  if (!has_any) return;

  attributes_.clear();
  std::optional<uint64_t> new_flow;
  for (AttributeReader in(event.attributes()); in.more();) {
    Attribute a = in.next();
    if (is_flow(a.kind)) {
      const Role role = a.kind == AttributeKind::kFlow ? Role::kStartOrStep : Role::kEnd;
      const uint64_t key = flow_key(a.value.bits, role, space, event.time_ns);
      if (std::exchange(a.value.bits, key) != key) new_flow = key;
    } else if (is_affected(a)) {
      if (find_property(event.attributes(), chrome_json_schema::kLegacyId)) continue;
      a.key = chrome_json_schema::kLegacyId;
    } else if (new_flow && a.kind == AttributeKind::kProperty && a.key == chrome_json_schema::kBindId) {
      add_attribute(attributes_, a.kind, a.key).string(fmt::format("{:#x}", *new_flow));
      continue;
    }
    add_attribute(attributes_, a.kind, a.key).copy(a.value);
  }
  changed_.clear();
  event = changed_.add(event, {event.stack(), event.name(), event.fields(), attributes_.view()});
}

uint64_t KeyMerge::flow_key(uint64_t key, Role role, Space space, int64_t time_ns) {
  const Space owner = owner_of(key, role, space, time_ns);
  return owner == plain_flows_ ? key : key_in_space(key, owner);
}

KeyMerge::Space KeyMerge::owner_of(uint64_t key, Role role, Space space, int64_t time_ns) {
  OpenKey* shared = open_keys_.find(key);
  if (shared == nullptr) return space;
  std::optional<Offer>& offer = shared->offer;
  const uint64_t id = key_in_space(key, space);
  LeftOpen* left = left_open_by(space, *shared);
  const Links::OpenFlow* own = left != nullptr ? &left->flow : nullptr;

  // Flows of attributes seldom have an end. Two that are whole as they are stay apart.
  if (role == Role::kStartOrStep) {
    const bool continues = offer && own != nullptr && (own->is_one_point || offer->is_one_point);
    role = continues ? Role::kStep : Role::kStart;
  }
  if (role == Role::kStart) {
    left != nullptr ? void(left->is_running = true) : void(running_.insert(id));
    charge_.set(running_.bucket_count() * 2 * sizeof(uint64_t));
    if (own != nullptr && time_ns >= own->since_ns) offer = {space, own->is_one_point};
    return space;
  }
  const bool is_running = left != nullptr ? left->is_running : running_.contains(id);
  const Space owner = offer && !is_running ? offer->space : space;
  if (role == Role::kEnd) {
    left != nullptr ? void(left->is_running = false) : void(running_.erase(id));
    if (offer && offer->space == owner) offer.reset();
  }
  return owner;
}

}  // namespace traceconv
