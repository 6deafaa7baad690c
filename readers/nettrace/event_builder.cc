#include "readers/nettrace/event_builder.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "converter/base/hash.h"
#include "converter/ir/attributes.h"

namespace traceconv::nettrace {
namespace {

constexpr LossKind kUndecoded{"nettrace.undecoded_payload",
                              "payloads do not fit their declared fields, and are kept as bytes", Severity::kNote};

constexpr uint32_t kInManagedCode = 2;

void mark_sample(Event& event, uint64_t value) {
  event.kind = Kind::kSample;
  event.flags = Event::kHasValue;
  event.value = value;
}

// The runtime samples bytes at random, one in 100 KiB, so a small object stands for many.
uint64_t bytes_behind_sample(uint64_t object_size) {
  constexpr double kMeanDistance = 100 << 10;
  const auto size = static_cast<double>(std::clamp<uint64_t>(object_size, 1, uint64_t{1} << 60));
  return std::llround(size / -std::expm1(-size / kMeanDistance));
}

std::optional<uint64_t> parse_hex64(std::string_view text) {
  uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const bool is_number = text.size() == 16 && std::from_chars(text.data(), end, number, 16).ptr == end;
  return is_number ? std::optional(number) : std::nullopt;
}

void add_trace_id(Buffer& attributes, std::string_view hex) {
  const std::optional<uint64_t> high = parse_hex64(hex.substr(0, 16));
  const std::optional<uint64_t> low = high ? parse_hex64(hex.substr(16)) : std::nullopt;
  if (!low) return;
  const std::array<uint64_t, 2> id = {byte_swap(*high), byte_swap(*low)};
  add_attribute(attributes, AttributeKind::kTraceId).bytes(bytes_of(std::span<const uint64_t>(id)));
}

// Of its name and value, if that is a number, a GUID or a text. Otherwise 0.
uint64_t hash_of_first_field(const std::vector<Field>& fields, std::string_view packed) {
  if (fields.empty() || fields[0].kind == FieldKind::kBool || fields[0].kind > FieldKind::kString) return 0;
  const std::optional<size_t> fixed = fixed_size(fields[0]);
  const size_t size = fixed ? *fixed : sizeof(uint32_t) + load<uint32_t>(packed.data());
  return hash_pair(hash_bytes(fields[0].name), hash_bytes(packed.substr(0, size)));
}

}  // namespace

EventBuilder::EventBuilder(const Workspace& workspace, const FileHeader& header, int64_t sample_interval_ns)
    : catalog_(workspace.catalog),
      losses_(workspace.losses),
      header_(header),
      sample_interval_ns_(sample_interval_ns) {}

void EventBuilder::build(EventClass& type, ByteCursor payload, Event& event, EventData& data) {
  flavour_ = EventClass::Flavour::kUsual;
  lacks_key_ = false;
  bool is_malformed = false;
  try {
    interpret(type, payload, event, data);
  } catch (const InputError&) {
    is_malformed = true;
  }
  const EventClass::Decoded decoded = type.decode(payload.rest(), flavour_, fields_, attributes_);
  if (is_malformed || decoded.is_malformed) losses_.add_named(kUndecoded, type.type().source_name, 1, payload.place());
  event.type = decoded.type;
  data.fields = fields_.view();
  data.attributes = attributes_.view();
  unpaired_.reset();
  if (lacks_key_) unpaired_ = mark_of(type, event, data);
}

// Takes from the payload what is not to become a field.
void EventBuilder::interpret(EventClass& type, ByteCursor& payload, Event& event, EventData& data) {
  ByteCursor in = payload;
  switch (type.meaning) {
    case Meaning::kBegin:
    case Meaning::kEnd:
      event.kind = type.meaning == Meaning::kBegin ? Kind::kBegin : Kind::kEnd;
      data.name = type.slice_name;
      return;
    case Meaning::kActivityBegin:
    case Meaning::kActivityEnd:
      data.name = type.slice_name;
      return mark_activity(type, event);
    case Meaning::kSpanBegin:
    case Meaning::kSpanEnd:
      return mark_span(type, in, event, data);
    case Meaning::kGcBegin:
    case Meaning::kGcEnd:  // A background collection ends on another thread.
      event.value =
          hash_pair(type.slice_hash + in.read<uint32_t>("GC number"), catalog_[catalog_[event.track].process].pid);
      event.kind = type.meaning == Meaning::kGcBegin ? Kind::kAsyncBegin : Kind::kAsyncEnd;
      data.name = type.slice_name;
      return;
    case Meaning::kDynamicGc:
      if (read_utf16(in, "name") == "CommittedUsage") flavour_ = EventClass::Flavour::kCommittedUsage;
      return;
    case Meaning::kJitBegin:
    case Meaning::kMethodLoad:
      return mark_jit(type.meaning == Meaning::kJitBegin, in, event, data);
    case Meaning::kThreadSample:
      if (in.read<uint32_t>("sample type") != kInManagedCode) flavour_ = EventClass::Flavour::kWaiting;
      return mark_sample(event, sample_interval_ns_);
    case Meaning::kAllocationTick:
    case Meaning::kAllocationSample:
      return mark_allocation(type.meaning == Meaning::kAllocationTick, in, event, data);
    case Meaning::kUniversalSample:
      mark_sample(event, std::min<uint64_t>(payload.varint("Value"), kInt64Max));
      if (type.type().is_off_cpu) event.value = header_.duration_ns(event.signed_value());
      if (type.unit_ns != 0) event.value = saturating_mul(event.signed_value(), type.unit_ns);
      return;
    case Meaning::kOurs:
      return restore(type, payload, event, data);
    default:
      return;
  }
}

void EventBuilder::restore(const EventClass& type, ByteCursor& in, Event& event, EventData& data) {
  using wire::Role;
  if (type.role == Role::kOffCpu) return mark_sample(event, std::min<uint64_t>(in.varint("Value"), kInt64Max));
  const uint8_t flags = type.traits & (Event::kHasValue | Event::kBindsToNext | Event::kSummary |
                                       (type.role == Role::kCounter ? Event::kValueIsDouble : 0));
  if (type.role == Role::kSample) in.varint("Value");
  if (type.has_role_fields) {
    const bool is_key = type.role >= Role::kAsyncBegin && type.role <= Role::kFlowEnd;
    const bool is_plain = is_key || (flags & Event::kValueIsDouble) != 0;
    event.value = is_plain ? in.read<uint64_t>("value") : unzigzag(in.varint("value"));
  }
  data.name = type.slice_name;
  if ((type.traits & wire::kNameFieldTrait) != 0) data.name = name_ = read_utf16(in, "Name");
  event.flags = flags;
  // A counter needs a track of its kind; what a switch or a wakeup points to is not in the file.
  const bool is_instant = type.role > Role::kCounter ||
                          (type.role == Role::kCounter) != (catalog_[event.track].kind == TrackKind::kCounter);
  event.kind = is_instant ? Kind::kInstant : static_cast<Kind>(type.role);
  if (event.kind == Kind::kComplete) event.value = std::max<int64_t>(event.signed_value(), 0);
  if (event.kind != Kind::kSample) return;
  // An unknown weight is written as 0. The traits tell whether the first sample of this kind had one.
  event.flags = event.value != 0 || event.has(Event::kHasValue) ? Event::kHasValue : 0;
  if (const auto name = find_attribute(attributes_.view(), AttributeKind::kProperty, wire::kNameLabel)) {
    data.name = name_ = name->bytes;
  }
}

// The runtime sets activity ids only if asked to.
void EventBuilder::mark_activity(const EventClass& type, Event& event) {
  const std::optional<Value> id = find_attribute(attributes_.view(), AttributeKind::kActivityId);
  const bool is_begin = type.meaning == Meaning::kActivityBegin || type.meaning == Meaning::kSpanBegin;
  event.kind = is_begin ? Kind::kAsyncBegin : Kind::kAsyncEnd;
  lacks_key_ = !id;
  if (id)
    event.value =
        hash_pair(hash_pair(hash_bytes(id->bytes), catalog_[catalog_[event.track].process].pid), type.slice_hash);
}

ActivityPairs::Mark EventBuilder::mark_of(const EventClass& type, const Event& event, const EventData& data) const {
  const Track& track = catalog_[event.track];
  return {.name = hash_pair(hash_pair(hash_bytes(data.name), catalog_[track.process].pid), type.slice_hash),
          .tid = track.tid.value_or(0),
          .subject = hash_of_first_field(catalog_[event.type].fields, data.fields)};
}

void EventBuilder::mark_span(const EventClass& type, ByteCursor in, Event& event, EventData& data) {
  mark_activity(type, event);
  data.name = type.slice_name;
  read_utf16(in, "source name");
  name_ = read_utf16(in, "span name");
  // Activities that were not made by an ActivitySource repeat the opcode in their name.
  for (const std::string_view suffix : {".Start", ".Stop"}) {
    if (name_.ends_with(suffix)) name_.resize(name_.size() - suffix.size());
  }
  if (!name_.empty()) data.name = name_;
  const bool has_ids = find_attribute(attributes_.view(), AttributeKind::kSpanId).has_value();
  for (auto count = in.read<uint16_t>("argument count"); count != 0; --count) {
    const std::string key = read_utf16(in, "key");
    const std::string value = read_utf16(in, "value");
    if (key == "TraceId" && !has_ids) add_trace_id(attributes_, value);
    const uint64_t span_id = key == "SpanId" ? parse_hex64(value).value_or(0) : 0;
    if (span_id == 0) continue;
    event.value = span_id;
    lacks_key_ = false;
    if (!has_ids) add_attribute(attributes_, AttributeKind::kSpanId).unsigned_integer(span_id);
  }
}

// Methods are also loaded without being compiled, so a load ends a slice only if one was begun for it.
void EventBuilder::mark_jit(bool is_begin, ByteCursor in, Event& event, EventData& data) {
  constexpr size_t kMaxNestedCompilations = 64;
  const auto method = in.read<uint64_t>("method id");
  std::vector<uint64_t>& open = compiling_[event.track];
  const auto begun = std::find(open.begin(), open.end(), method);
  if (!is_begin && begun == open.end()) return;
  in.skip(is_begin ? 16 : 28, "method details");
  name_ = "JIT " + read_utf16(in, "namespace") + '.';
  data.name = name_ += read_utf16(in, "method name");
  event.kind = is_begin ? Kind::kBegin : Kind::kEnd;
  if (!is_begin) {
    open.erase(begun);
    return;
  }
  if (open.size() == kMaxNestedCompilations) open.erase(open.begin());
  open.push_back(method);
}

// The allocated type becomes a label, and the leaf of the stack. In a file of ours it is a label already.
void EventBuilder::mark_allocation(bool is_tick, ByteCursor in, Event& event, EventData& data) {
  if (is_tick) mark_sample(event, in.read<uint32_t>("amount"));
  in.skip(6, "allocation kind and runtime instance");
  if (is_tick && in.empty()) return;
  if (is_tick) event.value = std::min<uint64_t>(in.read<uint64_t>("amount"), kInt64Max);
  in.skip(header_.pointer_size, "type id");
  const std::string type_name = read_utf16(in, "type name");
  if (!is_tick) {
    in.skip(header_.pointer_size, "address");
    mark_sample(event, bytes_behind_sample(in.read<uint64_t>("object size")));
  }
  if (header_.has_made_leaves || type_name.empty()) return;
  if (!header_.is_ours) add_attribute(attributes_, AttributeKind::kLabel, "type").string(type_name);
  stack_.assign(1, catalog_.intern_frame(type_name));
  stack_.insert(stack_.end(), data.stack.begin(), data.stack.end());
  data.stack = stack_;
}

}  // namespace traceconv::nettrace
