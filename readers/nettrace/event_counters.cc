#include "readers/nettrace/event_counters.h"

#include "converter/ir/attributes.h"

namespace traceconv::nettrace {

void EventCounters::add(const Event& record, std::string_view fields) {
  const RecordType& type = trace_.catalog[record.type];
  args_.clear();
  append_fields_as_args(type.fields, fields, args_);
  const std::optional<Value> payload = find_attribute(args_.view(), AttributeKind::kArg, "Payload");
  if (!payload || payload->kind != ValueKind::kObject) return;

  std::string_view name;
  std::string_view unit;
  std::optional<uint64_t> bits;
  for (ValueReader members(payload->bytes); members.more();) {
    const std::string_view key = members.key();
    const Value value = members.value();
    if (value.kind == ValueKind::kString && key == "Name") name = value.bytes;
    if (value.kind == ValueKind::kString && key == "DisplayUnits") unit = value.bytes;
    if (value.kind == ValueKind::kDouble && (key == "Mean" || key == "Increment")) bits = value.bits;
  }
  if (name.empty() || !bits) return;

  TypeId& counter_type = counter_types_[record.type];
  if (counter_type == TypeId::kNone) {
    RecordType without_fields = type;
    without_fields.fields.clear();
    counter_type = trace_.catalog.intern(without_fields);
  }
  trace_.add({.time_ns = record.time_ns,
              .value = *bits,
              .type = counter_type,
              .track = track_of(trace_.catalog[record.track].process, type.provider, name, unit),
              .kind = Kind::kCounter,
              .flags = Event::kDerived | Event::kValueIsDouble});
}

// A name that another provider has used first gets its own provider in front.
TrackId EventCounters::track_of(ProcessId process, std::string_view provider, std::string_view name,
                                std::string_view unit) {
  std::map<std::string, TrackId>& by_provider = tracks_[{process, std::string(name)}];
  TrackId& id = by_provider[std::string(provider)];
  if (id != TrackId::kNone) return id;
  Track track{.kind = TrackKind::kCounter, .process = process, .name = std::string(name), .unit = std::string(unit)};
  if (by_provider.size() > 1) track.name.insert(0, std::string(provider) + '/');
  charge_.add(static_cast<int64_t>(256 + name.size() + provider.size()));
  return id = trace_.catalog.add(std::move(track));
}

}  // namespace traceconv::nettrace
