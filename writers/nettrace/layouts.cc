#include "writers/nettrace/layouts.h"

#include "converter/analysis/profile/series.h"
#include "converter/base/text/text.h"
#include "writers/nettrace/thread_clocks.h"

namespace traceconv::nettrace_writer {
namespace {

using wire::OptionTag;
using wire::TypeCode;

constexpr LossKind kGenericLayout{
    "nettrace.generic_layout",
    "events have too many or too long names or arg keys, so those are in Name and Args fields", Severity::kNote};

constexpr std::string_view kDefaultProvider = "Trace";
constexpr std::string_view kSelfTimeEvent = "self_time";
// Later versions of TraceEvent go by the name, but 3.1.21 by these.
constexpr uint32_t kCpuEventId = 1;
constexpr uint32_t kOffCpuEventId = 2;

// The quotas are in bytes of keys; a layout counts as this many more.
constexpr size_t kLayoutCost = 128;
constexpr std::array<size_t, 2> kQuota = {size_t{4} << 20, size_t{1} << 20};
constexpr size_t kMaxShapeSize = 4096;

bool is_weighted(Role role) { return role == Role::kSample || role == Role::kOffCpu || role >= Role::kSelfTime; }

uint8_t opcode_of(Role role) {
  const std::string_view suffix = wire::names_of(role).suffix;
  return suffix == "Start" ? wire::kStartOpcode : suffix == "Stop" ? wire::kStopOpcode : 0;
}

void declare_role_fields(const Event& event, const Layout& layout, FieldList& fields) {
  switch (layout.role) {
    case Role::kSample:
    case Role::kCpuCopy:
      fields.add("Value", TypeCode::kVarUint);
      return fields.add("Period", TypeCode::kVarInt);
    case Role::kOffCpu:
    case Role::kSelfTime:
    case Role::kFirstRun:
      return fields.add("Value", TypeCode::kVarUint);
    case Role::kInstant:
    case Role::kCounter:
      return fields.add("Value", event.has(Event::kValueIsDouble) ? TypeCode::kDouble : TypeCode::kVarInt);
    case Role::kComplete:
      return fields.add("DurationNs", TypeCode::kVarInt);
    case Role::kAsyncBegin:
    case Role::kAsyncEnd:
    case Role::kAsyncInstant:
      return fields.add("AsyncId", TypeCode::kUint64);
    case Role::kFlowStart:
    case Role::kFlowStep:
    case Role::kFlowEnd:
      return fields.add("FlowId", TypeCode::kUint64);
    case Role::kSwitch:
      fields.add("NextTid", TypeCode::kVarInt);
      return fields.add("PrevState", TypeCode::kUtf16String);
    case Role::kWakeup:
      fields.add("WokenTid", TypeCode::kVarInt);
      return fields.add("TargetCpu", TypeCode::kVarInt);
    default:
      return;
  }
}

bool has_role_fields(const Event& event, const RecordType& type, Role role) {
  if (role == Role::kInstant) return event.has(Event::kHasValue);
  return (role != Role::kSwitch && role != Role::kWakeup) || type.fields.empty();
}

void add_notes(const Event& event, const Layout& layout, Metadata& metadata) {
  const RecordType& type = *layout.type;
  const uint32_t traits = event.flags | (type.is_main ? wire::kMainTrait : 0) |
                          (type.is_aggregate ? wire::kAggregateTrait : 0) | (type.is_off_cpu ? wire::kOffCpuTrait : 0) |
                          (layout.has_name_field ? wire::kNameFieldTrait : 0);
  metadata.add_note(wire::kRoleKey, wire::names_of(layout.role).note);
  if (layout.role >= Role::kOffCpu) return;
  metadata.add_note(wire::kTraitsKey, std::to_string(traits));
  metadata.add_note(wire::kOwnFieldsKey, std::to_string(layout.fields_are_args ? 0 : type.fields.size()));
  metadata.add_note(wire::kProviderKey, type.provider);
  metadata.add_note(wire::kTypeNameKey, type.name);
  metadata.add_note(wire::kCategoryKey, type.category);
  metadata.add_note(wire::kMetricKindKey, wire::kMetricKinds[static_cast<size_t>(type.metric.kind)]);
  metadata.add_note(wire::kMetricKey, type.metric.name);
  metadata.add_note(wire::kUnitKey, type.metric.unit);
  if (type.metric.interval_ns == 0) return;
  metadata.add_note(wire::kIntervalKey, std::to_string(type.metric.interval_ns));
  metadata.add_note(wire::kMeanWeightKey, std::to_string(type.metric.mean_weight));
}

void add_type_options(const RecordType& type, Metadata& metadata) {
  if (type.provider_guid && metadata.provider == type.provider) {
    metadata.add_option(OptionTag::kProviderGuid, *type.provider_guid);
  }
  if (type.keywords != 0) metadata.add_option(OptionTag::kKeywords, type.keywords);
  if (type.level != 0) metadata.add_option(OptionTag::kLevel, type.level);
  if (type.version != 0) metadata.add_option(OptionTag::kVersion, type.version);
}

}  // namespace

Layouts::Layouts(const Workspace& workspace, MetadataTable& metadata)
    : workspace_(workspace), metadata_(metadata), charge_(workspace.budget, "NetTrace event layouts") {
  for (const std::string_view reserved : {wire::kCpuEvent, wire::kOffCpuEvent}) sample_names_.emplace(reserved, 1);
  providers_[std::string(wire::kSampleProvider)].next_id = kOffCpuEventId + 1;
}

const Layout& Layouts::find(const Event& event, Role role, std::string_view name) {
  shape_.clear();
  // TraceEvent allows one layout for each name of a sample, and knows those of native events.
  if (is_weighted(role) || is_native(workspace_.catalog[event.type])) {
    return *find_with(event, role, {}, Detail::kNone);
  }
  append_shape(shape_, event.attributes());
  const Layout* layout = nullptr;
  if (shape_.size() <= kMaxShapeSize) {
    if (name.size() <= kMaxNoteSize) layout = find_with(event, role, name, Detail::kNameAndShape);
    if (layout != nullptr) return *layout;
    layout = find_with(event, role, {}, Detail::kShape);
  }
  generic_events_ += role == Role::kCompleteEnd ? 0 : 1;
  shape_.clear();
  return layout != nullptr ? *layout : *find_with(event, role, {}, Detail::kNone);
}

// Nothing if the quota of that detail is used up.
const Layout* Layouts::find_with(const Event& event, Role role, std::string_view name, Detail detail) {
  key_.clear();
  key_.put(event.type);
  key_.put(role);
  key_.put(detail);
  key_.push(static_cast<char>(is_weighted(role) ? event.flags & Event::kDerived : event.flags));
  key_.put_sized(name);
  key_.append(shape_.view());
  const uint64_t hash = hash_bytes(key_.view());
  if (const uint32_t found = keys_.find(key_.view(), hash); found != IndexTable::kAbsent) return &layouts_[found];

  if (detail != Detail::kNone && !(name.empty() && shape_.empty() && detail == Detail::kNameAndShape)) {
    const auto tier = static_cast<size_t>(detail);
    if (used_quota_[tier] >= kQuota[tier]) return nullptr;
    used_quota_[tier] += kLayoutCost + key_.size();
  }
  keys_.add(key_.view(), hash);
  charge_.set(keys_.memory() + keys_.size() * kLayoutCost + recent_.memory());
  return &layouts_[layouts_.push(create(event, role, name, detail))];
}

Layout Layouts::create(const Event& event, Role role, std::string_view name, Detail detail) {
  const RecordType& type = workspace_.catalog[event.type];
  const bool native = is_native(type) && role != Role::kCpuCopy;
  Layout layout{.role = role, .type = &type};
  if (!type.is_aggregate && weight_choice(workspace_.options) == WeightChoice::kCount)
    layout.value = Layout::Value::kOne;
  layout.has_role_fields = !native && has_role_fields(event, type, role);
  layout.args_are_labels = native || is_weighted(role);
  layout.has_name_field = !layout.args_are_labels && detail != Detail::kNameAndShape;
  if (!layout.args_are_labels) {
    layout.args = detail == Detail::kNone ? Layout::Args::kJson : Layout::Args::kFields;
  } else if (!native && role == Role::kSample) {
    append_shape(shape_, event.attributes());
    if (!shape_.empty() || workspace_.catalog.info.is_profile) layout.args = Layout::Args::kJson;
  }

  Metadata metadata;
  declare_fields(event, layout, metadata);
  if (native) {
    identify_native(type, metadata);
  } else {
    is_weighted(role) ? identify_sample(layout, metadata) : identify_record(layout, name, metadata);
    add_notes(event, layout, metadata);
  }
  if (native || !is_weighted(role)) add_type_options(type, metadata);
  layout.metadata_id = metadata_.add(metadata);
  const bool copies_fields = layout.steps.empty() || (layout.steps.size() == 1 && layout.steps[0].converted == nullptr);
  if (role == Role::kInstant && copies_fields && !layout.has_name_field && !layout.has_undeclared_bytes &&
      layout.args != Layout::Args::kJson && !event.has(Event::kValueIsDouble))
    layout.plain_size = layout.steps.empty() ? 0 : static_cast<uint32_t>(layout.steps[0].copied_bytes);
  return layout;
}

void Layouts::declare_fields(const Event& event, Layout& layout, Metadata& metadata) const {
  if (layout.has_role_fields) declare_role_fields(event, layout, metadata.fields);
  if (layout.has_name_field) metadata.fields.add("Name", TypeCode::kUtf16String);
  std::span<const Field> fields = layout.type->fields;
  if (layout.role > Role::kOffCpu) fields = {};
  if (!can_declare(fields)) {
    layout.fields_are_args = true;
    layout.args = Layout::Args::kJson;
    fields = {};
  }
  if (!fields.empty() && is_native(*layout.type) && fields.back().name == wire::kUndeclaredField &&
      fields.back().kind == FieldKind::kBytes) {
    layout.has_undeclared_bytes = true;
    fields = fields.first(fields.size() - 1);
  }
  for (const Field& field : fields) metadata.fields.add(field);
  layout.steps = plan_fields(fields);
  if (layout.args == Layout::Args::kFields) metadata.fields.add_args(event.attributes());
  if (layout.args == Layout::Args::kJson) metadata.fields.add("Args", TypeCode::kUtf16String);
}

void Layouts::identify_native(const RecordType& type, Metadata& metadata) {
  metadata.provider = cut_utf8(type.provider, kMaxNoteSize);
  metadata.event_id = type.event_id.value_or(0);
  providers_[metadata.provider].native_ids.insert(metadata.event_id);
  if (type.provider.starts_with(wire::kRuntimeProvider) || type.provider == wire::kSamplerProvider) return;
  metadata.name = cut_utf8(type.name, kMaxNoteSize);
  metadata.add_option(OptionTag::kOpcode, type.opcode);
}

// CPU Stacks shows the main samples, or without any the self time of slices. PerfView adds up whatever is named `cpu`,
// so of merged traces only those count that have the unit of the first.
bool Layouts::becomes_cpu(Layout& layout) {
  const RecordType& type = *layout.type;
  const FormatOptions& options = workspace_.options;
  const WeightChoice choice = weight_choice(options);
  ShownWeight shown{"slices", "nanoseconds"};
  Layout::Value value = layout.value;
  if (layout.role == Role::kSelfTime) {
    if (workspace_.catalog.info.has_main_samples) return false;
  } else if (!type.is_main) {
    return false;
  } else {
    const bool has_field = choice == WeightChoice::kField && !type.is_aggregate;
    const Measure measure = has_field                      ? Measure::kField
                            : value == Layout::Value::kOne ? Measure::kCount
                                                           : Measure::kWeight;
    const Series series{.role = Series::Role::kSamples, .name = type.counted_name(), .metric = type.metric};
    shown = shown_weight_of(series, measure, options);
    if (measure == Measure::kWeight && choice != WeightChoice::kPeriod && measures_time(type)) {
      value = Layout::Value::kMilliseconds;
      shown.unit = "milliseconds";
    }
  }
  if (!cpu_weight_) cpu_weight_ = shown;
  if (cpu_weight_->unit != shown.unit) return false;
  layout.value = value;
  return true;
}

// PerfView's CPU view throws if two event ids of this provider have one name.
void Layouts::identify_sample(Layout& layout, Metadata& metadata) {
  metadata.provider = wire::kSampleProvider;
  metadata.add_option(OptionTag::kOpcode, uint8_t{0});
  const bool is_wait = layout.role == Role::kOffCpu || layout.role == Role::kFirstRun ||
                       (layout.type->is_off_cpu && layout.type->name == wire::kOffCpuEvent);
  layout.is_thread_time = is_wait || becomes_cpu(layout);
  if (layout.is_thread_time) {
    if (is_wait) layout.value = Layout::Value::kWeight;
    metadata.name = is_wait ? wire::kOffCpuEvent : wire::kCpuEvent;
    metadata.event_id = is_wait ? kOffCpuEventId : kCpuEventId;
    return;
  }
  const RecordType& type = *layout.type;
  std::string_view wanted = !type.name.empty() ? type.name : type.metric.name;
  if (wanted.empty()) wanted = layout.role == Role::kSelfTime ? kSelfTimeEvent : "sample";
  const std::string base(cut_utf8(wanted, kMaxNoteSize));
  for (uint32_t& uses = sample_names_[base]; metadata.name.empty();) {
    const std::string name = ++uses == 1 ? base : base + "#" + std::to_string(uses);
    if (uses == 1 || sample_names_.emplace(name, 1).second) metadata.name = name;
  }
  assign_id(metadata);
}

void Layouts::identify_record(const Layout& layout, std::string_view name, Metadata& metadata) {
  const RecordType& type = *layout.type;
  const std::string_view provider = !type.provider.empty() ? type.provider : type.category;
  metadata.provider = provider.empty() ? kDefaultProvider : cut_utf8(provider, kMaxNoteSize);
  // TraceEvent would decode these with its own layouts.
  if (provider.starts_with("Universal.") || provider.starts_with("Microsoft-")) metadata.provider += ".Events";
  if (name.empty()) name = cut_utf8(type.name, kMaxNoteSize);
  metadata.name = name.empty() && layout.has_name_field ? "Event" : name;
  metadata.name += wire::names_of(layout.role).suffix;
  // Without an opcode, "restart" would be shown as "re/Start".
  metadata.add_option(OptionTag::kOpcode, layout.role == Role::kInstant ? type.opcode : opcode_of(layout.role));
  assign_id(metadata);
}

// TraceEvent tells layouts apart by provider and 16-bit event id, so a full provider goes on under another name.
void Layouts::assign_id(Metadata& metadata) {
  constexpr uint32_t kLastEventId = 65000;
  for (;; metadata.provider += '+') {
    Provider& provider = providers_[metadata.provider];
    while (provider.native_ids.contains(provider.next_id)) ++provider.next_id;
    if (provider.next_id > kLastEventId) continue;
    metadata.event_id = provider.next_id++;
    return;
  }
}

void Layouts::count_losses() { workspace_.losses.add(kGenericLayout, generic_events_); }

}  // namespace traceconv::nettrace_writer
