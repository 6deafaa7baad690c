#include "readers/otlp/spans/decoder.h"

#include <fmt/format.h>

#include <array>

#include "converter/base/hash.h"
#include "converter/base/text/text.h"
#include "readers/otlp/fields.h"
#include "readers/otlp/losses.h"

namespace traceconv::otlp {
namespace {

constexpr std::array<std::string_view, 6> kSpanKinds{"", "internal", "server", "client", "producer", "consumer"};
constexpr std::array<std::string_view, 3> kStatusCodes{"", "OK", "ERROR"};

template <size_t Count>
void add_enum_arg(std::string_view key, uint64_t value, const std::array<std::string_view, Count>& names, Buffer& to) {
  if (value != 0) value < Count ? add_arg(to, key).string(names[value]) : add_arg(to, key).unsigned_integer(value);
}

}  // namespace

void SpanDecoder::decode(const Piece& piece, uint32_t resource, uint32_t scope, Buffer& records) {
  const size_t start = records.size();
  try {
    add_span(json_.wire_of(piece, Shape::kSpan), {.resource = resource, .scope = scope}, piece.place, records);
  } catch (const MalformedMessage& error) {
    records.truncate(start);
    losses_.add(kBadRecord, piece.place, 1, error.cause);
  }
}

void SpanDecoder::flush_losses() {
  const Dropped dropped = std::exchange(dropped_, {});
  losses_.add_named(kRecorderDropped, "attributes", dropped.attributes);
  losses_.add_named(kRecorderDropped, "events", dropped.events);
  losses_.add_named(kRecorderDropped, "links", dropped.links);
}

void SpanDecoder::add_span(std::string_view span, SpanRecord record, Place place, Buffer& records) {
  std::string_view name;
  attributes_.clear();
  events_.clear();
  links_.clear();
  for (WireReader in(span); in.more();) {
    const WireField field = in.next();
    switch (field.number) {
      case SpanField::kTraceId:
        record.trace = trace_id_of(field.bytes);
        break;
      case SpanField::kSpanId:
        record.id = span_id_of(field.bytes);
        break;
      case SpanField::kParent:
        record.parent = span_id_of(field.bytes);
        break;
      case SpanField::kName:
        name = field.bytes;
        break;
      case SpanField::kStart:
        record.start_ns = field.as_int();
        break;
      case SpanField::kEnd:
        record.end_ns = field.as_int();
        break;
      case SpanField::kEvents:
        events_.push_back(field.bytes);
        break;
      case SpanField::kLinks:
        links_.push_back(field.bytes);
        break;
      case SpanField::kDroppedAttributes:
        dropped_.attributes += static_cast<uint32_t>(field.value);
        break;
      case SpanField::kDroppedEvents:
        dropped_.events += static_cast<uint32_t>(field.value);
        break;
      case SpanField::kDroppedLinks:
        dropped_.links += static_cast<uint32_t>(field.value);
        break;
      default:
        if (field.number > SpanField::kFlags) {
          losses_.add_named(kUnknownField, fmt::format("span.{}", field.number));
        } else if (wants_args_) {
          add_detail(field);
        }
    }
  }
  if (!mend_times(record, place)) return;
  if (wants_args_ && record.parent != 0)
    add_arg(attributes_, "parent_span_id").string(fmt::format("{:016x}", record.parent));
  add_links(record);

  const size_t start = records.size();
  records.extend(sizeof(SpanRecord));
  name = values_.text(name);
  records.append(name);
  records.append(attributes_.view());
  record.name_size = static_cast<uint32_t>(name.size());
  record.attributes_size = static_cast<uint32_t>(attributes_.size());
  for (const std::string_view event : events_) add_event(event, record.start_ns, records);
  record.size = static_cast<uint32_t>(records.size() - start);
  store(records.data() + start, record);
  for (const SpanRecord& link : link_records_) records.put(link);
}

// The keys are those that OpenTelemetry gives these fields in other formats.
void SpanDecoder::add_detail(const WireField& field) {
  switch (field.number) {
    case SpanField::kAttributes:
      return values_.add_arg(field.bytes, attributes_);
    case SpanField::kKind:
      return add_enum_arg("span.kind", field.value, kSpanKinds, attributes_);
    case SpanField::kTraceState:
      return values_.add_text_arg("w3c.tracestate", field.bytes, attributes_);
    case SpanField::kStatus: {
      const Message status(field.bytes);
      add_enum_arg("otel.status_code", status[StatusField::kCode], kStatusCodes, attributes_);
      return values_.add_text_arg("otel.status_description", status.bytes(StatusField::kMessage), attributes_);
    }
    default:
      if (field.value != 0) add_arg(attributes_, "span.flags").unsigned_integer(field.value);
  }
}

// False if it has no time at all. A missing start reads as 1970, and such a span would outweigh all others.
bool SpanDecoder::mend_times(SpanRecord& record, Place place) {
  constexpr int64_t kYearNs = int64_t{365} * 24 * 3600 * 1'000'000'000;
  if (record.start_ns <= 0 && record.end_ns <= 0) {
    losses_.add(kNoTime, place);
    return false;
  }
  const bool lacks_start = record.start_ns < 0 || (record.start_ns == 0 && record.end_ns > kYearNs);
  if (lacks_start || record.end_ns < record.start_ns) {
    losses_.add(kNoDuration, place);
    record.start_ns = record.end_ns = lacks_start ? record.end_ns : record.start_ns;
  }
  return true;
}

void SpanDecoder::add_event(std::string_view event, int64_t start_ns, Buffer& records) {
  int64_t time_ns = 0;
  std::string_view name;
  attributes_.clear();
  for (WireReader in(event); in.more();) {
    const WireField field = in.next();
    if (field.number == EventField::kTime) time_ns = field.as_int();
    if (field.number == EventField::kName) name = field.bytes;
    if (field.number == EventField::kAttributes && wants_args_) values_.add_arg(field.bytes, attributes_);
    if (field.number == EventField::kDropped) dropped_.attributes += static_cast<uint32_t>(field.value);
    if (field.number > EventField::kDropped) losses_.add_named(kUnknownField, fmt::format("event.{}", field.number));
  }
  records.put(time_ns > 0 ? time_ns : start_ns);
  records.put_sized(values_.text(name));
  records.put_sized(attributes_.view());
}

void SpanDecoder::add_links(const SpanRecord& from) {
  link_records_.clear();
  if (links_.empty()) return;
  const size_t begun = wants_args_ ? add_arg(attributes_, "links").begin_array() : 0;
  for (const std::string_view bytes : links_) {
    const Message link(bytes);
    dropped_.attributes += static_cast<uint32_t>(link[LinkField::kDropped]);
    if (wants_args_) add_link_arg(link);
    SpanRecord record{.trace = trace_id_of(link.bytes(LinkField::kTraceId)),
                      .start_ns = SpanRecord::kLinkTime,
                      .id = span_id_of(link.bytes(LinkField::kSpanId))};
    // Below the top bit, keys are the numbers of spans.
    record.parent = uint64_t{1} << 63 | hash_pair(hash_pair(from.trace.low, from.id), link_records_.size());
    if (link_records_.size() < kMaxArrows) link_records_.push_back(record);
  }
  if (wants_args_) ValueWriter(attributes_).end(begun);
  losses_.add(kManyArrows, links_.size() - link_records_.size());
  for (const SpanRecord& record : link_records_)
    add_attribute(attributes_, AttributeKind::kFlow).unsigned_integer(record.parent);
}

void SpanDecoder::add_link_arg(const Message& link) {
  ValueWriter out(attributes_);
  const size_t begun = out.begin_object();
  out.key("trace_id");
  out.string(to_hex(link.bytes(LinkField::kTraceId)));
  out.key("span_id");
  out.string(to_hex(link.bytes(LinkField::kSpanId)));
  if (const std::string_view state = link.bytes(LinkField::kTraceState); !state.empty()) {
    out.key("w3c.tracestate");
    out.string(values_.text(state));
  }
  if (link[LinkField::kFlags] != 0) {
    out.key("span.flags");
    out.unsigned_integer(link[LinkField::kFlags]);
  }
  link.each(LinkField::kAttributes, [&](const WireField& pair) { values_.add_member(pair.bytes, attributes_); });
  out.end(begun);
}

}  // namespace traceconv::otlp
