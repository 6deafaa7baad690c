#include "readers/chrome_json/late_rows.h"

#include <algorithm>

#include "converter/ir/attributes.h"
#include "readers/chrome_json/losses.h"
#include "readers/common/json/values.h"

namespace traceconv::chrome_json {
namespace {

constexpr size_t kBlockSize = size_t{1} << 20;

// Takes the first attribute away if it is that property, and returns its text.
std::optional<std::string_view> take_marker(std::string_view& attributes, std::string_view key) {
  ValueReader in(attributes);
  if (!in.more() || static_cast<AttributeKind>(in.byte()) != AttributeKind::kProperty || in.key() != key) {
    return std::nullopt;
  }
  const std::string_view text = in.value().bytes;
  attributes.remove_prefix(in.position() - attributes.data());
  return text;
}

}  // namespace

LateRows::LateRows(TraceBuilder& trace) : trace_(trace), stored_(trace.options.temp_dir), frames_(trace.budget) {}

void LateRows::add(Window& window) {
  holds_all_ |= window.has_frame_ids;
  if (holds_all_ || window.has_no_durations) {
    std::erase_if(window.rows->events, [this](const Event& row) {
      std::string_view attributes = row.attributes();
      const bool waits = holds_all_ || take_marker(attributes, kNoDurationKey);
      if (waits) hold(row);
      return waits;
    });
    window.rows->summary.is_made = false;
  }
  trace_.emit(std::move(window.rows));
}

// Each row is followed by its data, padded so that the next one's stack is aligned.
void LateRows::hold(const Event& row) {
  held_.put(row);
  const size_t padded = Chunk::padded_size(row.data_size);
  std::fill_n(store_bytes(held_.extend(padded), {row.data, row.data_size}), padded - row.data_size, '\0');
  if (held_.size() >= kBlockSize) store_held();
}

void LateRows::store_held() {
  stored_.add(held_.view());
  held_.clear();
}

void LateRows::add_frame(std::string_view id, const Value& frame) {
  Catalog& catalog = trace_.catalog;
  const std::string_view category = json::string_of(json::member(frame, "category"));
  const MappingId mapping = category.empty()
                                ? MappingId::kNone
                                : catalog.intern(Mapping{catalog.intern(Module{.path = std::string(category)})});
  const std::string_view name = json::string_of(json::member(frame, "name"));
  frames_.define(id, catalog.intern_frame(name.empty() ? "[unknown]" : name, mapping));
  if (const std::string parent = json::id_text_of(json::member(frame, "parent")); !parent.empty())
    frames_.link(id, parent);
}

void LateRows::finish() {
  store_held();
  for (size_t i = 0; i < stored_.size(); ++i) {
    for (std::string_view block = stored_.get(i, held_); !block.empty();) {
      auto row = load<Event>(block.data());
      row.data = block.data() + sizeof(Event);
      block.remove_prefix(sizeof(Event) + Chunk::padded_size(row.data_size));
      release(row);
    }
  }
}

void LateRows::release(Event row) {
  EventData data = data_of(row);
  if (const std::optional<std::string_view> leaf = take_marker(data.attributes, kFrameIdKey)) {
    if (!frames_.stack_of(*leaf, stack_)) trace_.losses.add(kUnknownFrame);
    if (!stack_.empty()) data.stack = stack_;
  }
  if (take_marker(data.attributes, kNoDurationKey)) {
    const TrackId thread = std::exchange(row.track, track_for_unended(row));
    if (row.track != thread) row.flags |= Event::kSummary;  // The thread's own slices have that time.
  }
  if (row.kind == Kind::kSample) row.type = sample_type(std::exchange(data.name, {}), !row.has(Event::kDerived));
  trace_.add(row, data);
}

TrackId LateRows::track_for_unended(const Event& row) {
  if (last_ends_ns_[row.track].value_or(kInt64Min) <= row.time_ns) return row.track;
  TrackId& lane = unended_lanes_[row.track];
  if (lane == TrackId::kNone) {
    const Track& thread = trace_.catalog[row.track];
    const std::string owner = thread.name.empty() ? "thread " + std::to_string(thread.tid.value_or(0)) : thread.name;
    lane = trace_.catalog.add(
        Track{.kind = TrackKind::kLane, .process = thread.process, .tid = thread.tid, .name = owner + " (unfinished)"});
  }
  return lane;
}

TypeId LateRows::sample_type(std::string_view name, bool is_event) {
  auto& types = sample_types_[is_event ? 1 : 0];
  if (const auto found = types.find(name); found != types.end()) return found->second;
  RecordType type{.name = std::string(name.empty() ? "samples" : name)};
  type.source_name = is_event ? "P" : type.name;
  type.metric = {MetricKind::kCount, name.empty() ? "weight" : type.name, "count"};
  type.is_main = !std::exchange(has_main_type_, true);
  return types[std::string(name)] = trace_.catalog.intern(type);
}

}  // namespace traceconv::chrome_json
