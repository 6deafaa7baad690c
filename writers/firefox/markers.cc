#include "writers/firefox/markers.h"

#include <algorithm>
#include <array>

#include "converter/analysis/profile/sample_details.h"
#include "converter/analysis/slices/folded_slice.h"
#include "schemas/firefox.h"

namespace traceconv::firefox_writer {
namespace {

constexpr LossKind kTooManyOpen{"firefox.too_many_open", "dropped slices, because too many were open at once"};
constexpr LossKind kFlows{"firefox.flow", "dropped the flows between slices; a .pftrace output has them"};
constexpr LossKind kSampleDetails{"firefox.sample_details", "dropped the fields and labels of a profile's samples"};
constexpr LossKind kNoSchema{"firefox.hidden_args",
                             "the viewer will not show the args of markers, as too many have other keys"};
constexpr size_t kMostSchemaBytes = size_t{2} << 20;

// For the attributes that have no key of their own. Empty if the viewer has no use for one.
std::string_view field_name(const Attribute& attribute) {
  switch (attribute.kind) {
    case AttributeKind::kActivityId:
      return "activity_id";
    case AttributeKind::kRelatedActivityId:
      return "related_activity_id";
    case AttributeKind::kTraceId:
      return "trace_id";
    case AttributeKind::kSpanId:
      return "span_id";
    case AttributeKind::kThreadDuration:
      return "cpu_ns";
    default:
      return {};
  }
}

}  // namespace

Markers::Markers(const Workspace& workspace, Spool& spool, SharedTables& tables)
    : catalog_(workspace.catalog),
      losses_(workspace.losses),
      spool_(spool),
      tables_(tables),
      charge_(workspace.budget, "kinds of marker"),
      open_(workspace, kTooManyOpen) {
  for (const char* name : {"Other", "User", "Kernel", "JIT"}) category(name, Role::kPlain);  // As Category has them.
}

void Markers::add(const Event& event) {
  switch (event.kind) {
    case Kind::kSample:
      if (!has_details(catalog_[event.type], event)) return;
      return catalog_.info.is_profile ? void(++without_details_) : add_marker(event, nullptr, kInstant, event.time_ns);
    case Kind::kSwitch:
    case Kind::kWakeup:
      schedule_.add(event);
      if (event.has(Event::kDerived)) return;
      [[fallthrough]];
    case Kind::kInstant:
    case Kind::kAsyncInstant:
      return add_marker(event, nullptr, kInstant, event.time_ns);
    case Kind::kComplete:
      return add_marker(event, nullptr, kInterval, event.end_ns());
    case Kind::kBegin:
    case Kind::kAsyncBegin:
      open_.begin(event, {OwnedEvent(event), serial_++});
      return;
    case Kind::kEnd:
    case Kind::kAsyncEnd:
      if (const auto closed = open_.end(event))
        return add_marker(*closed->slice.begin, &event, kInterval, event.time_ns);
      return stray_ends_.add(catalog_, event);
    default:
      return;
  }
}

void Markers::add_marker(const Event& event, const Event* end, Phase phase, int64_t end_ns) {
  const RecordType& type = catalog_[event.type];
  const std::string_view name = event_name(catalog_, event);
  Role role = event.has(Event::kSummary) ? Role::kSummary : Role::kPlain;
  if (event.kind == Kind::kAsyncBegin) role = Role::kAsync;
  const Row row{event.time_ns, end_ns, tables_.string(name.empty() ? type.source_name : name),
                category(type.category.empty() ? std::string_view("Other") : type.category, role), phase};
  encode_data(event, end);
  TrackMarkers& track = tracks_[event.track];
  spool_.add(track.rows, row);
  spool_.add_text(track.data, data_.view());
}

uint32_t Markers::category(std::string_view name, Role role) {
  keys_.clear();
  keys_.put(role);
  keys_.append(name);
  return categories_.add(keys_.view()).index;
}

void Markers::on_state(TrackId thread, int64_t time_ns, std::string_view before, std::string_view /*after*/,
                       const Event* /*cause*/) {
  TrackMarkers& track = tracks_[thread];
  const int64_t since_ns = std::exchange(track.state_since_ns, time_ns);
  if (before.empty() || since_ns == time_ns) return;
  spool_.add(track.rows,
             Row{since_ns, time_ns, tables_.string(before), category("Thread state", Role::kAsync), kInterval});
  spool_.add_text(track.data, "null,");
}

// The viewer shows only the members that the schema of the marker's `type` lists.
void Markers::encode_data(const Event& event, const Event* end) {
  attributes_.clear();
  append_merged_attributes(catalog_, event, end, attributes_);
  keys_.clear();
  data_.clear();
  data_.push('{');
  for (AttributeReader in(attributes_.view()); in.more();) {
    const Attribute attribute = in.next();
    flows_ += is_flow(attribute.kind) ? 1 : 0;
    if (attribute.kind <= AttributeKind::kLabel) add_field(attribute.key, attribute.value);
    if (const std::string_view key = field_name(attribute); !key.empty()) add_field(key, attribute.value);
  }
  if (event.kind <= Kind::kInstant && event.has(Event::kHasValue) && event.value != 1)
    add_field("weight", {.kind = ValueKind::kInt, .bits = event.value, .bytes = {}});

  const Event& with_stack = event.depth == 0 && end != nullptr ? *end : event;
  if (with_stack.depth != 0) data_.append(fmt::format(R"("cause":{{"stack":{}}},)", tables_.stack(with_stack.stack())));
  if (data_.size() == 1) {
    data_.clear();
    return data_.append("null,");
  }
  const uint64_t hash = hash_bytes(keys_.view());
  uint32_t schema = schemas_.find(keys_.view(), hash);
  if (schema == IndexTable::kAbsent && schemas_.key_bytes() < kMostSchemaBytes) {
    schema = schemas_.add(keys_.view(), hash).index;
    charge_.set(schemas_.memory() + categories_.memory());
  }
  without_schema_ += schema == IndexTable::kAbsent ? 1 : 0;
  data_.append(R"("type":")");
  data_.append(firefox_schema::kOwnMarkerType);
  data_.advance_to(store_bytes(store_unsigned(data_.room(kMaxNumberSize), schema), "\"},"));
}

void Markers::add_field(std::string_view key, const Value& value) {
  // These mean something to the viewer.
  if (key == "type" || key == "cause" || key == "innerWindowID") return add_field(std::string(key) + "_", value);
  keys_.put_sized(key);
  append_key(data_, key);
  if (value.kind < ValueKind::kArray) {
    append_value(data_, value, WideIntegers::kQuoted);
  } else {  // It would show as [object Object].
    nested_.clear();
    append_value(nested_, value, WideIntegers::kBare);
    append_json_string(data_, nested_.view());
  }
  data_.push(',');
}

void Markers::finish(int64_t end_ns) {
  std::vector<const Open*> unfinished;
  open_.for_each([&](const Open& open) { unfinished.push_back(&open); });
  std::ranges::sort(unfinished, {}, &Open::serial);
  for (const Open* open : unfinished) add_marker(*open->begin, nullptr, kUnfinished, end_ns);
  schedule_.finish(end_ns);
  stray_ends_.report(losses_, "firefox.unmatched_end");
  losses_.add(kFlows, flows_);
  losses_.add(kNoSchema, without_schema_);
  losses_.add(kSampleDetails, without_details_);
}

void Markers::write(JsonOut& out, TrackId track, int64_t start_ns) {
  const TrackMarkers& markers = tracks_[track];
  const Spool::List& rows = markers.rows;
  out.raw(R"("markers":{)");
  out.text_column("data", markers.data);
  out.column<Row>("category", rows, [](char* to, const Row& row) { return store_index(to, row.category); });
  out.column<Row>("name", rows, [](char* to, const Row& row) { return store_index(to, row.name); });
  out.column<Row>("phase", rows, [](char* to, const Row& row) { return store_unsigned(to, row.phase); });
  out.column<Row>("startTime", rows, [start_ns](char* to, const Row& row) {
    return store_milliseconds(to, saturating_sub(row.start_ns, start_ns));
  });
  out.column<Row>("endTime", rows, [start_ns](char* to, const Row& row) {
    return row.phase == kInterval ? store_milliseconds(to, saturating_sub(row.end_ns, start_ns))
                                  : store_bytes(to, "null");
  });
  out.close_table(rows.size);
}

void Markers::write_definitions(JsonOut& out) const {
  // The viewer's default category is the first grey one.
  constexpr std::array kColors = {"yellow", "orange", "green", "blue", "purple", "lightblue", "brown", "magenta"};
  out.raw(R"("categories":[)");
  for (uint32_t i = 0; i < categories_.size(); ++i) {
    out.raw(R"({"subcategories":["Other"],)");
    out.text("name", categories_[i].substr(sizeof(Role)));
    if (const auto role = load<Role>(categories_[i].data()); role != Role::kPlain)
      out.text(firefox_schema::kOwnKey, role == Role::kAsync ? firefox_schema::kAsync : firefox_schema::kSummary);
    out.text("color", i == 0 ? "grey" : kColors[(i - 1) % kColors.size()]);
    out.close('}');
  }
  out.close(']');
  out.raw(R"("markerSchema":[)");
  for (uint32_t i = 0; i < schemas_.size(); ++i) {
    out.raw(fmt::format(R"({{"name":"{}{}","display":["marker-chart","marker-table"],"fields":[)",
                        firefox_schema::kOwnMarkerType, i));
    for (ValueReader keys(schemas_[i]); keys.more();) {
      out.raw(R"({"format":"string",)");
      out.text("key", keys.key());
      out.close('}');
    }
    out.close(']');
    out.close('}');
  }
  out.close(']');
}

}  // namespace traceconv::firefox_writer
