#include "readers/nettrace/event_class.h"

#include <algorithm>

#include "converter/base/hash.h"
#include "converter/ir/conventions.h"

namespace traceconv::nettrace {
namespace {

using wire::Role;

Role role_named(std::string_view note) {
  const auto found =
      std::find_if(wire::kRoles.begin(), wire::kRoles.end(), [&](auto& role) { return role.note == note; });
  return found == wire::kRoles.end() ? Role::kInstant : static_cast<Role>(found - wire::kRoles.begin());
}

size_t role_field_count(Role role, uint32_t traits) {
  if (role == Role::kSample) return 2;
  if (role == Role::kInstant) return (traits & Event::kHasValue) != 0 ? 1 : 0;
  return role == Role::kBegin || role == Role::kEnd || role == Role::kSwitch || role == Role::kWakeup ? 0 : 1;
}

// one_collect declares a string with a 2-byte size as a single unit.
void repair_strings(std::vector<WireField>& fields) {
  for (WireField& field : fields) {
    if (field.type != wire::TypeCode::kUtf8Unit) continue;
    field.children.push_back({.type = field.type});
    field.type = wire::TypeCode::kArray;
  }
}

void drop_first(std::vector<WireField>& fields, size_t count) {
  fields.erase(fields.begin(), fields.begin() + static_cast<ptrdiff_t>(std::min(count, fields.size())));
}

}  // namespace

EventClass::EventClass(const EventMetadata& metadata, const FileHeader& header, bool is_one_collect, Catalog& catalog)
    : meaning(meaning_of(metadata, header)),
      slice_name(task_name(metadata)),
      catalog_(catalog),
      fields_(metadata.fields) {
  type_.source_name = metadata.provider + '/' + shown_name(metadata);
  type_.provider_guid = metadata.provider_guid;
  type_.keywords = metadata.keywords;
  type_.version = metadata.version;
  type_.level = metadata.level;
  meaning == Meaning::kOurs ? describe_ours(metadata) : describe_foreign(metadata, header, is_one_collect);
  slice_hash = hash_pair(hash_bytes(metadata.provider), hash_bytes(slice_name));
}

void EventClass::describe_foreign(const EventMetadata& metadata, const FileHeader& header, bool is_one_collect) {
  type_.name = metadata.name.empty() ? shown_name(metadata) : metadata.name;
  type_.opcode = opcode_of(metadata);
  if (is_one_collect) repair_strings(fields_);
  if (meaning == Meaning::kUniversalSample && metadata.name == wire::kCpuEvent)
    unit_ns = std::max<int64_t>(header.sample_interval_ns, 0);
  describe_metric(metadata);
  if (meaning == Meaning::kUniversalSample) return drop_first(fields_, 1);

  type_.provider = type_.category = metadata.provider;
  type_.event_id = metadata.event_id;
  if (is_one_collect && header.pointer_size == sizeof(uint64_t)) {
    sched_event = sched_event_of(metadata);
    repair_tracepoint(metadata, fields_);
  }
  if (const RuntimeEvent* event = find_runtime_event(metadata)) {
    type_.name = event->name;
    slice_name = event->slice;
    has_versions_ = true;
    if (!event->fields.empty()) fields_ = fields_from_list(event->fields, header.pointer_size);
  } else if (fields_.empty() && metadata.provider == "Microsoft-Diagnostics-DiagnosticSource" &&
             (meaning != Meaning::kRecord || metadata.name == "Event")) {
    fields_ = fields_from_list("SourceName:s EventName:s Arguments:k", header.pointer_size);
  }
}

void EventClass::describe_metric(const EventMetadata& metadata) {
  if (meaning == Meaning::kThreadSample) {
    type_.is_main = true;
    type_.metric = {MetricKind::kDuration, "cpu", "nanoseconds"};
  } else if (meaning == Meaning::kAllocationTick || meaning == Meaning::kAllocationSample) {
    type_.metric = {MetricKind::kBytes, kAllocatedBytes, "bytes"};
  } else if (metadata.provider == wire::kSampleProvider && metadata.name == wire::kOffCpuEvent) {
    type_.is_off_cpu = true;
    type_.metric = {MetricKind::kDuration, kOffCpuMetric, "nanoseconds"};
  } else if (meaning == Meaning::kUniversalSample) {
    type_.is_main = metadata.name == wire::kCpuEvent;
    type_.metric = unit_ns != 0 ? Metric{MetricKind::kDuration, metadata.name, "nanoseconds"}
                                : Metric{MetricKind::kCount, metadata.name, "count"};
  }
}

void EventClass::describe_ours(const EventMetadata& metadata) {
  const Notes& notes = metadata.notes;
  role = role_named(notes.text(wire::kRoleKey));
  traits = static_cast<uint32_t>(notes.number(wire::kTraitsKey).value_or(0));
  type_.provider = notes.text(wire::kProviderKey);
  type_.name = role == Role::kOffCpu ? metadata.name : notes.text(wire::kTypeNameKey);
  type_.category = notes.text(wire::kCategoryKey);
  type_.metric = {static_cast<MetricKind>(notes.choice(wire::kMetricKindKey, wire::kMetricKinds)),
                  notes.text(wire::kMetricKey), notes.text(wire::kUnitKey),
                  std::max<int64_t>(notes.number(wire::kIntervalKey).value_or(0), 0),
                  std::max<int64_t>(notes.number(wire::kMeanWeightKey).value_or(0), 0)};
  type_.is_main = (traits & wire::kMainTrait) != 0;
  type_.is_aggregate = (traits & wire::kAggregateTrait) != 0;
  type_.is_off_cpu = (traits & wire::kOffCpuTrait) != 0;
  if (role == Role::kOffCpu) describe_metric(metadata);

  slice_name = metadata.name;
  const std::string_view suffix = wire::names_of(role).suffix;
  if (slice_name.ends_with(suffix)) slice_name.resize(slice_name.size() - suffix.size());
  const bool is_end = role == Role::kEnd || role == Role::kAsyncEnd;
  const bool is_named = role != Role::kSample && role != Role::kCounter && (is_end || slice_name != type_.name);
  if (!is_named) slice_name.clear();

  // The reader takes the role's fields and the name off the payload. Those of a switch or a wakeup stay, as args.
  const size_t role_fields = role_field_count(role, traits);
  has_role_fields = role_fields != 0;
  drop_first(fields_, role_fields + ((traits & wire::kNameFieldTrait) != 0 ? 1 : 0));
  const auto own = std::clamp<int64_t>(notes.number(wire::kOwnFieldsKey).value_or(0), 0, std::ssize(fields_));
  wire_args_.assign(fields_.begin() + own, fields_.end());
  fields_.resize(own);
  if (role == Role::kSample) return;  // Its labels have the same.
  for (const WireField& arg : wire_args_) args_.push_back(to_ir_field(arg));
}

EventClass::Decoded EventClass::decode(std::string_view payload, Flavour flavour, Buffer& fields, Buffer& attributes) {
  fields.clear();
  PayloadReader in(payload, {});
  size_t count = in.read(fields_, fields);
  const size_t own_size = fields.size();
  if (!wire_args_.empty() && count == fields_.size()) {
    if (in.read(wire_args_, fields) == args_.size())
      append_fields_as_args(args_, fields.view().substr(own_size), attributes);
    fields.truncate(own_size);
  }
  std::string_view rest = in.rest();
  bool is_malformed = false;
  if (!has_versions_ && (count != fields_.size() || !rest.empty())) [[unlikely]] {
    Buffer retried;
    PayloadReader narrow(payload, {.narrow_bools = true});
    if (narrow.read(fields_, retried) == fields_.size() && narrow.rest().empty()) {
      fields.swap(retried);
      return {exact_type(flavour), false};
    }
    is_malformed = count != fields_.size();
  }
  if (is_malformed) {
    fields.clear();
    count = 0;
    rest = payload;
  }
  if (!rest.empty()) {
    fields.put(static_cast<uint32_t>(rest.size()));
    fields.append(rest);
  }
  return {type_for({static_cast<uint32_t>(count), !rest.empty(), flavour}), is_malformed};
}

TypeId EventClass::type_for(const Variant& variant) {
  const uint64_t shape = 1 + 2 * uint64_t{variant.field_count} + (variant.has_rest ? 1 : 0);
  std::atomic<uint64_t>& last = last_[static_cast<size_t>(variant.flavour)];
  uint64_t known = last.load();
  if (known >> 32 != shape) last.store(known = shape << 32 | index_of(find_type(variant)));
  return TypeId{static_cast<uint32_t>(known)};
}

TypeId EventClass::find_type(const Variant& variant) {
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::find_if(types_.begin(), types_.end(), [&](const auto& known) { return known.first == variant; });
  if (found != types_.end()) return found->second;
  RecordType type = type_;
  for (size_t i = 0; i < variant.field_count; ++i) type.fields.push_back(to_ir_field(fields_[i]));
  if (variant.has_rest) type.fields.push_back({std::string(wire::kUndeclaredField), FieldKind::kBytes});
  if (variant.flavour == Flavour::kWaiting) {
    type.is_main = false;
    type.is_off_cpu = true;
    type.name = type.metric.name = "waiting";
  } else if (variant.flavour == Flavour::kCommittedUsage) {
    type.name = "GC/CommittedUsage";
    type.source_name = type.provider + '/' + type.name;
  }
  return types_.emplace_back(variant, catalog_.intern(type)).second;
}

}  // namespace traceconv::nettrace
