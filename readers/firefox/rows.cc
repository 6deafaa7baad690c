#include "readers/firefox/rows.h"

#include <algorithm>

#include "converter/ir/attributes.h"
#include "schemas/firefox.h"

namespace traceconv::firefox {
namespace {

Value item_at(const Value& array, size_t place) {
  for (ValueReader in = json::items_of(array); in.more(); --place) {
    const Value item = in.value();
    if (place == 0) return item;
  }
  return {};
}

// In Gecko's layout a marker's `stack` is a thread with one sample. In the processed one it has a `cause`.
double stack_index_in(std::string_view key, const Value& value) {
  if (key == "cause") return json::real_of(json::member(value, "stack"));
  const Value samples = key == "stack" ? json::member(value, "samples") : Value();
  const std::optional<size_t> place = place_in_rows(samples, "stack");
  return place ? json::real_of(item_at(item_at(json::member(samples, "data"), 0), *place)) : std::nan("");
}

std::shared_ptr<const Strings> own_strings(TraceBuilder& trace, const Document& document, const Value& thread) {
  const Value gecko = json::member(thread, "stringTable");
  return std::make_shared<const Strings>(trace, document,
                                         gecko.kind != ValueKind::kNull ? gecko : json::member(thread, "stringArray"));
}

}  // namespace

Lookup::Lookup(TraceBuilder& trace, const Document& document, const Value& tables, const Value& shared,
               std::shared_ptr<const Strings> shared_strings, Libraries& libraries)
    : strings(json::member(shared, "stringArray").kind != ValueKind::kNull ? std::move(shared_strings)
                                                                           : own_strings(trace, document, tables)),
      stacks(trace, document, tables, read_frames(trace, document, tables, shared, *strings, libraries)) {}

void RowBatch::start(std::shared_ptr<const Meta> meta, std::shared_ptr<const Lookup> lookup, TrackId track,
                     bool wants_args) {
  meta_ = std::move(meta);
  lookup_ = std::move(lookup);
  track_ = track;
  wants_args_ = wants_args;
  next_ = 0;
  samples.clear();
  markers.clear();
  values = ValueReader({});
  has_gecko_rows = ends_thread = false;
}

void RowBatch::decode() {
  // A row of a few bytes may stand for a deep stack or a long name.
  constexpr size_t kMostBytes = size_t{1} << 20;
  events = Chunk::create();
  if (!samples.empty()) events->borrow(lender);
  halves.clear();
  bad_times = bad_indexes = 0;
  while (more() && events->bytes() + halves.bytes() < kMostBytes) {
    if (has_gecko_rows) {
      add_gecko_marker(values.value());
    } else if (samples.empty()) {
      add_marker(markers[next_++], values.more() ? values.value() : Value());
    } else {
      add_sample(samples[next_++]);
    }
  }
  events->sort_by_time();
}

void RowBatch::add_sample(const SampleRow& row) {
  const Event event{.time_ns = row.time_ns,
                    .value = static_cast<uint64_t>(row.weight),
                    .type = row.type,
                    .track = track_,
                    .kind = Kind::kSample,
                    .flags = row.flags};
  if (!row.lent.empty()) return add_with_lent_stack(*events, event, row.lent);
  if (!lookup_->stacks.find(row.stack, stack_) && (row.flags & Event::kDerived) == 0) ++bad_indexes;
  events->add(event, {.stack = stack_});
}

void RowBatch::add_gecko_marker(const Value& row) {
  MarkerRow marker{};
  marker.cells.fill(std::nan(""));
  Value data;
  ValueReader in = json::items_of(row);
  for (size_t place = 0; place < cell_at.size() && in.more(); ++place) {
    const Value cell = in.value();
    if (cell_at[place] < MarkerRow::kData) marker.cells[cell_at[place]] = json::real_of(cell);
    if (cell_at[place] == MarkerRow::kData) data = cell;
  }
  add_marker(marker, data);
}

void RowBatch::add_marker(const MarkerRow& row, const Value& data) {
  constexpr std::array kKindOfPhase = {Kind::kInstant, Kind::kComplete, Kind::kBegin, Kind::kEnd};
  const std::optional<size_t> phase = index_below(row.cells[MarkerRow::kPhase], kKindOfPhase.size());
  const Kind kind = kKindOfPhase[phase.value_or(0)];
  const std::optional<int64_t> start_ns = scaled(row.cells[kind == Kind::kEnd ? MarkerRow::kEnd : MarkerRow::kStart]);
  const std::optional<int64_t> end_ns = kind == Kind::kComplete ? scaled(row.cells[MarkerRow::kEnd]) : start_ns;
  if (!phase || !start_ns || !end_ns) {
    ++bad_times;
    return;
  }
  read_data(data);
  const std::optional<std::string_view> name = lookup_->strings->find(row.cells[MarkerRow::kName], scratch_);
  bad_indexes += name ? 0 : 1;
  const std::optional<size_t> index = index_below(row.cells[MarkerRow::kCategory], meta_->categories.size());
  const Meta::Category& category = index ? meta_->categories[*index] : meta_->default_category;
  Event event{.time_ns = saturating_add(meta_->start_ns, *start_ns),
              .value = static_cast<uint64_t>(std::max<int64_t>(0, saturating_sub(*end_ns, *start_ns))),
              .type = category.type,
              .track = track_,
              .kind = kind,
              .flags = category.is_summary ? Event::kSummary : uint8_t{0}};
  const EventData parts{.stack = stack_, .name = name.value_or("[unknown]"), .attributes = attributes_.view()};
  if (!category.is_async || kind == Kind::kInstant || kind == Kind::kEnd) {
    (kind == Kind::kBegin || kind == Kind::kEnd ? halves : *events).add(event, parts);
    return;
  }
  const int64_t until_ns = event.end_ns();
  event.kind = Kind::kAsyncBegin;
  event.value = next_async_key++;
  events->add(event, parts);
  event.time_ns = until_ns;
  event.kind = Kind::kAsyncEnd;
  event.flags = Event::kDerived;
  if (kind == Kind::kComplete) events->add(event, {.name = parts.name});
}

void RowBatch::read_data(const Value& data) {
  stack_.clear();
  attributes_.clear();
  if (data.kind != ValueKind::kObject || data.bytes.empty()) return;
  const std::string_view type = json::string_of(json::member(data, "type"));
  const auto indexed = meta_->string_fields.find(type);
  for (ValueReader in(data.bytes); in.more();) {
    const std::string_view key = in.key();
    const Value value = in.value();
    if (const double stack = value.kind == ValueKind::kObject ? stack_index_in(key, value) : std::nan("");
        !std::isnan(stack)) {
      bad_indexes += lookup_->stacks.find(stack, stack_) ? 0 : 1;
      continue;
    }
    if (!wants_args_ || (key == "type" && type.starts_with(firefox_schema::kOwnMarkerType))) continue;
    const bool is_index = indexed != meta_->string_fields.end() && std::ranges::count(indexed->second, key) != 0;
    const auto text = is_index ? lookup_->strings->find(json::real_of(value), scratch_) : std::nullopt;
    if (text && attributes_.size() + text->size() > json::TextStream::kMaxValueSize) {
      ++bad_indexes;  // One long string, named again and again, would fill the memory.
    } else {
      text ? add_arg(attributes_, key).string(*text) : add_arg(attributes_, key).copy(value);
    }
  }
}

}  // namespace traceconv::firefox
