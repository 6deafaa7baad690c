#include "writers/perfetto/step_encoder.h"

#include "converter/analysis/names.h"
#include "converter/analysis/slices/folded_slice.h"
#include "converter/base/text/text.h"
#include "schemas/perfetto_properties.h"
#include "writers/perfetto/short_fields.h"

namespace traceconv::perfetto_writer {
namespace {

using Form = Step::Form;
using pftrace::Annotation;

using pftrace::LegacyEvent;
using pftrace::TracePacket;
using pftrace::TrackEvent;

constexpr LossKind kRoundedCpuTime{"perfetto.rounded_cpu_time",
                                   "the CPU times of slices were cut to whole microseconds"};

constexpr size_t kPrefetchDistance = 12;
constexpr size_t kDefinitionsSize = 64 << 10;
constexpr size_t kMinInternedString = 3;  // A shorter one is no longer than its iid.
constexpr uint32_t kNoCategory = UINT32_MAX;

// Another thread made the steps, the rows and their data, and the sort has scattered the data.
[[gnu::always_inline]] inline void prefetch(const std::vector<Step>& steps, size_t index) {
  if (index + 4 * kPrefetchDistance >= steps.size()) return;
  __builtin_prefetch(&steps[index + 4 * kPrefetchDistance]);
  __builtin_prefetch(steps[index + 2 * kPrefetchDistance].event);
  const Event* event = steps[index + kPrefetchDistance].event;
  if (event == nullptr) return;
  __builtin_prefetch(event->data);
  __builtin_prefetch(event->data + event->data_size);
}

bool has_args(const Event& event) {
  if (event.fields_size != 0) return true;
  for (AttributeReader in(event.attributes()); in.more();) {
    if (in.next().kind < AttributeKind::kThreadTime) return true;
  }
  return false;
}

std::string_view key_of(const Attribute& attribute) {
  constexpr std::string_view kKeys[] = {"activity_id", "related_activity_id", "trace_id", "span_id", "opcode",
                                        "version"};
  if (has_key(attribute.kind)) return attribute.key;
  return kKeys[static_cast<size_t>(attribute.kind) - static_cast<size_t>(AttributeKind::kActivityId)];
}

}  // namespace

void StepEncoder::encode(Page& page) {
  if (page.steps.empty()) return;
  start(page.packets);
  for (size_t i = 0; i < page.steps.size(); ++i) {
    const Step& step = page.steps[i];
    prefetch(page.steps, i);
    ProtoWriter out(events_);
    out.message(pftrace::Trace::kPacket, [&] {
      {
        ShortFields packet(events_);
        packet.small_number(TracePacket::kSequenceId, kEventSequence);
        packet.number(TracePacket::kTimestamp, saturating_add(step.time_ns, shift_ns_));
        if (step.form != Form::kEnd) packet.small_number(TracePacket::kSequenceFlags, TracePacket::NEEDS_STATE);
      }
      out.message(TracePacket::kTrackEvent,
                  [&] { step.form == Form::kComplete ? write_complete(step) : write_step(step); });
    });
    if (interned_.size() >= kDefinitionsSize) flush_definitions(page.packets);
  }
  flush_definitions(page.packets);
  losses_.add(kRoundedCpuTime, std::exchange(rounded_, 0));
}

void StepEncoder::start(Buffer& packets) {
  for (TextTable* table : {&names_, &categories_, &keys_, &strings_}) table->clear();
  locations_.clear();
  category_iids_.clear();
  timed_threads_.clear();
  last_timed_thread_ = 0;
  ProtoWriter out(packets);
  write_packet(out, kEventSequence, [&] { out.number(TracePacket::kSequenceFlags, TracePacket::STATE_CLEARED); });
}

// Writes the events so far, behind what they need.
void StepEncoder::flush_definitions(Buffer& packets) {
  packets.append(descriptors_.view());
  ProtoWriter out(packets);
  if (!interned_.empty()) {
    write_packet(out, kEventSequence, [&] {
      out.number(TracePacket::kSequenceFlags, TracePacket::NEEDS_STATE);
      out.bytes(TracePacket::kInternedData, interned_.view());
    });
  }
  packets.append(events_.view());
  for (Buffer* buffer : {&descriptors_, &interned_, &events_}) buffer->clear();
}

inline void StepEncoder::write_complete(const Step& step) {
  const Event& event = *step.event;
  ShortFields(events_).small_number(TrackEvent::kTrackUuid, step.track_uuid);
  write_name(event);
  const bool is_simple = event.fields_size == 0 && event.depth == 0;
  const ThreadTimes times =
      is_simple ? write_attributes(event.attributes(), true, true) : write_details(event, nullptr);
  write_thread_time(step.thread_uuid, times.time_ns);
  ShortFields out(events_);
  out.message(
      TrackEvent::kLegacy, [&]() __attribute__((always_inline)) {
        out.small_number(LegacyEvent::kPhase, 'X');
        out.number(LegacyEvent::kDurationUs, event.value / 1000);
        if (times.duration_ns == ThreadTimes::kAbsent) return;
        out.number(LegacyEvent::kThreadDurationUs, times.duration_ns / 1000);
        rounded_ += times.duration_ns % 1000 != 0 ? 1 : 0;
      });
}

void StepEncoder::write_step(const Step& step) {
  out_.number(TrackEvent::kTrackUuid, step.track_uuid);
  if (step.form >= Form::kEnd && step.form <= Form::kNamedAsyncEnd) return write_end(step);
  if (step.form == Form::kBegin) out_.number(TrackEvent::kType, TrackEvent::BEGIN);
  if (step.form == Form::kInstant) out_.number(TrackEvent::kType, TrackEvent::INSTANT);
  if (step.event == nullptr) {
    return out_.number(TrackEvent::kNameIid, names_.iid(catalog_[step.name]));
  }

  const Event& event = *step.event;
  if (step.form != Form::kCounter) {
    write_name(event);
  } else {
    out_.number(TrackEvent::kType, TrackEvent::COUNTER);
    event.has(Event::kValueIsDouble) ? out_.fixed64(TrackEvent::kDoubleCounterValue, event.value)
                                     : out_.number(TrackEvent::kCounterValue, event.value);
  }
  const ThreadTimes times = write_details(event, step.end);
  write_thread_time(step.thread_uuid, times.time_ns);
  if (step.form == Form::kFlowPoint) write_flow_point(event);
}

// The begin has taken the arguments of a slice on a track, because ends of one time may close each other's slices.
// An async end stands for itself.
void StepEncoder::write_end(const Step& step) {
  out_.number(TrackEvent::kType, TrackEvent::END);
  if (step.event == nullptr) return;
  if (step.form == Form::kNamedAsyncEnd) {
    out_.number(TrackEvent::kNameIid, names_.iid(step.event->name()));
  }
  ThreadTimes times;
  if (step.form != Form::kEnd) {
    times = write_details(*step.event, nullptr);
  } else if (step.end != nullptr) {
    times = write_attributes(step.end->attributes(), false, true);
  } else if (const ThreadTimes begin = write_attributes(step.event->attributes(), false, false);
             begin.time_ns != ThreadTimes::kAbsent && begin.duration_ns != ThreadTimes::kAbsent) {
    times.time_ns = saturating_add(begin.time_ns, begin.duration_ns);
  }
  write_thread_time(step.thread_uuid, times.time_ns);
}

void StepEncoder::write_flow_point(const Event& event) {
  out_.message(TrackEvent::kLegacy, [&] {
    out_.number(LegacyEvent::kPhase, event.kind == Kind::kFlowStart ? 's' : event.kind == Kind::kFlowStep ? 't' : 'f');
    out_.number(LegacyEvent::kUnscopedId, event.value);
    if (event.kind == Kind::kFlowEnd && !event.has(Event::kBindsToNext)) out_.number(LegacyEvent::kBindToEnclosing, 1);
  });
}

inline void StepEncoder::write_name(const Event& event) {
  const uint32_t name_iid = names_.iid(event_name(catalog_, event));
  uint32_t& iid = category_iids_[event.type];
  if (iid == 0) {
    const RecordType& type = catalog_[event.type];
    const std::string& category = type.category.empty() ? type.provider : type.category;
    iid = category.empty() ? kNoCategory : categories_.iid(category);
  }
  ShortFields out(events_);
  out.number(TrackEvent::kNameIid, name_iid);
  if (iid != kNoCategory) out.small_number(TrackEvent::kCategoryIids, iid);
}

StepEncoder::ThreadTimes StepEncoder::write_details(const Event& event, const Event* end) {
  const bool merges = event.fields_size != 0 || (end != nullptr && has_args(*end));
  if (merges) {
    merged_.clear();
    append_merged_attributes(catalog_, event, end, merged_);
    write_attributes(merged_.view(), true, false);
  }
  const bool is_record = event.kind == Kind::kInstant || event.kind == Kind::kSample;
  if (is_record && event.has(Event::kHasValue)) {
    const std::string& metric = catalog_[event.type].metric.name;
    write_arg(metric.empty() ? std::string_view("value") : metric, {ValueKind::kInt, event.value});
  }
  if (is_record && event.cpu != Event::kNoCpu) write_arg("on_cpu", {ValueKind::kUint, event.cpu});
  if (event.depth != 0) write_stack(event);
  return write_attributes(event.attributes(), !merges, true);
}

StepEncoder::ThreadTimes StepEncoder::write_attributes(std::string_view attributes, bool with_args, bool with_flows) {
  ThreadTimes times;
  for (AttributeReader in(attributes); in.more();) {
    const Attribute attribute = in.next();
    switch (attribute.kind) {
      case AttributeKind::kProperty:
        if (with_args && attribute.key.starts_with(perfetto_property::kTypedPrefix))
          write_typed_arg(attribute.key.substr(perfetto_property::kTypedPrefix.size()), in);
        break;
      case AttributeKind::kThreadTime:
        times.time_ns = attribute.value.as_int();
        break;
      case AttributeKind::kThreadDuration:
        times.duration_ns = attribute.value.as_int();
        break;
      case AttributeKind::kFlow:
        if (with_flows) out_.fixed64(TrackEvent::kFlowIds, attribute.value.bits);
        break;
      case AttributeKind::kFlowEnd:
        if (with_flows) out_.fixed64(TrackEvent::kEndingFlowIds, attribute.value.bits);
        break;
      default:
        if (with_args) write_arg(key_of(attribute), attribute.value);
    }
  }
  return times;
}

// Takes the next attribute, if it is that arg and can be a typed field. A stage may have dropped it.
void StepEncoder::write_typed_arg(std::string_view key, AttributeReader& in) {
  if (key == perfetto_property::kTaskFile) return write_task(in);
  if (!in.more()) return;
  AttributeReader ahead = in;
  const Attribute arg = ahead.next();
  if (arg.kind == AttributeKind::kArg && arg.key == key && typed_.write(key, arg.value, out_)) in = ahead;
}

void StepEncoder::write_task(AttributeReader& in) {
  using pftrace::SourceLocation;
  const auto take = [&](std::string_view key, ValueKind kind) -> std::optional<Value> {
    if (!in.more()) return std::nullopt;
    AttributeReader ahead = in;
    const Attribute arg = ahead.next();
    if (arg.kind != AttributeKind::kArg || arg.key != key || arg.value.kind != kind) return std::nullopt;
    in = ahead;
    return arg.value;
  };
  location_.clear();
  ProtoWriter location(location_);
  if (const auto file = take(perfetto_property::kTaskFile, ValueKind::kString))
    location.bytes(SourceLocation::kFile, file->bytes);
  if (const auto function = take(perfetto_property::kTaskFunction, ValueKind::kString))
    location.bytes(SourceLocation::kFunction, function->bytes);
  if (const auto line = take(perfetto_property::kTaskLine, ValueKind::kUint))
    location.number(SourceLocation::kLine, line->bits);
  if (location_.empty()) return;
  const StringIndex::Entry entry = locations_.add(location_.view());
  if (entry.is_new) {
    ProtoWriter interned(interned_);
    interned.message(pftrace::InternedData::kSourceLocations, [&] {
      interned.number(SourceLocation::kIid, entry.index + 1);
      interned_.append(location_.view());
    });
  }
  out_.message(TrackEvent::kTask, [&] { out_.number(pftrace::TaskExecution::kPostedFromIid, entry.index + 1); });
}

inline void StepEncoder::write_thread_time(uint64_t thread_uuid, int64_t time_ns) {
  if (thread_uuid == 0 || time_ns == ThreadTimes::kAbsent) return;
  ShortFields out(events_);
  out.small_number(TrackEvent::kExtraUuids, thread_time_uuid(thread_uuid));
  out.number(TrackEvent::kExtraValues, time_ns);
  if (std::exchange(last_timed_thread_, thread_uuid) != thread_uuid) describe_thread_time(thread_uuid);
}

void StepEncoder::describe_thread_time(uint64_t thread_uuid) {
  using pftrace::CounterDescriptor;
  using pftrace::TrackDescriptor;
  if (!timed_threads_.insert(thread_uuid).second) return;
  ProtoWriter out(descriptors_);
  write_packet(out, kEventSequence, [&] {
    out.message(TracePacket::kTrackDescriptor, [&] {
      out.number(TrackDescriptor::kUuid, thread_time_uuid(thread_uuid));
      out.number(TrackDescriptor::kParentUuid, thread_uuid);
      out.message(TrackDescriptor::kCounter,
                  [&] { out.number(CounterDescriptor::kType, CounterDescriptor::THREAD_TIME); });
    });
  });
}

// As an argument, leaf first: the field for a track event's stack is an error to trace processors before v53.
void StepEncoder::write_stack(const Event& event) {
  const auto write_item = [&](std::string_view name) { out_.message(Annotation::kItems, [&] { write_string(name); }); };
  out_.message(TrackEvent::kAnnotations, [&] {
    out_.number(Annotation::kNameIid, keys_.iid("stack"));
    for (const FrameId id : event.stack()) {
      const Frame& frame = catalog_[id];
      if (frame.symbol() == SymbolId::kNone) {
        write_item(unnamed_frame_name(catalog_, frame));
        continue;
      }
      for (const Line& line : catalog_[frame.symbol()].shown(with_debug_info_)) write_item(catalog_[line.function]);
    }
  });
}

// An annotation with a name. Most are a number or a string.
template <uint32_t kField>
[[gnu::always_inline]] inline void StepEncoder::write_member(std::string_view key, const Value& value) {
  const uint32_t key_iid = keys_.iid(key);
  const auto write_short = [&](uint32_t field, uint64_t number) __attribute__((always_inline)) {
    ShortFields out(events_);
    out.message(
        kField, [&]() __attribute__((always_inline)) {
          out.number(Annotation::kNameIid, key_iid);
          out.number(field, number);
        });
  };
  if (value.kind == ValueKind::kInt) return write_short(Annotation::kIntValue, value.bits);
  if (value.kind == ValueKind::kString && value.bytes.size() >= kMinInternedString)
    return write_short(Annotation::kStringIid, strings_.iid(value.bytes));
  out_.message(kField, [&] {
    out_.number(Annotation::kNameIid, key_iid);
    write_value(value);
  });
}

void StepEncoder::write_arg(std::string_view key, const Value& value) {
  write_member<TrackEvent::kAnnotations>(key, value);
}

// An empty object or array would leave no trace, so those are JSON text. Null is no value at all: as JSON text, it
// makes newer trace processors abort.
void StepEncoder::write_value(const Value& value) {
  switch (value.kind) {
    case ValueKind::kNull:
      return;
    case ValueKind::kBool:
      return out_.number(Annotation::kBoolValue, value.bits);
    case ValueKind::kInt:
      return out_.number(Annotation::kIntValue, value.bits);
    case ValueKind::kUint:
      return out_.number(Annotation::kUintValue, value.bits);
    case ValueKind::kPointer:
      return out_.number(Annotation::kPointerValue, value.bits);
    case ValueKind::kDouble:
      return out_.fixed64(Annotation::kDoubleValue, value.bits);
    case ValueKind::kString:
    case ValueKind::kNumber:
      return write_string(value.bytes);
    case ValueKind::kBytes:
      return write_string(to_hex(value.bytes));
    case ValueKind::kArray:
      if (value.bytes.empty()) return out_.bytes(Annotation::kJsonValue, "[]");
      for (ValueReader in(value.bytes); in.more();) out_.message(Annotation::kItems, [&] { write_value(in.value()); });
      return;
    case ValueKind::kObject:
      if (value.bytes.empty()) return out_.bytes(Annotation::kJsonValue, "{}");
      for (ValueReader in(value.bytes); in.more();) {
        const std::string_view key = in.key();
        write_member<Annotation::kEntries>(key, in.value());
      }
      return;
  }
}

void StepEncoder::write_string(std::string_view text) {
  if (text.size() < kMinInternedString) return out_.bytes(Annotation::kStringValue, text);
  out_.number(Annotation::kStringIid, strings_.iid(text));
}

}  // namespace traceconv::perfetto_writer
