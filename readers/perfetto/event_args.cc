#include "readers/perfetto/event_args.h"

#include "converter/base/text.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::NestedValue;
using pftrace::SourceLocation;
using pftrace::TrackEvent;
using Note = pftrace::Annotation;

void check_depth(size_t depth) {
  if (depth >= kMaxNesting) throw MalformedPacket("arguments are nested more than 200 deep");
}

bool is_common_number(uint64_t tag) {
  return tag == varint_tag(Note::kIntValue) || tag == varint_tag(Note::kUintValue) ||
         tag == varint_tag(Note::kBoolValue) || tag == varint_tag(Note::kStringIid);
}

}  // namespace

struct EventArgs::Annotation {
  void set_value(uint32_t number, uint64_t bits, std::string_view bytes) {
    value.number = number;
    value.value = bits;
    value.bytes = bytes;
  }

  std::string_view name;
  WireField value;  // Of an object or an array, its last entry.
  std::string_view proto_type;
};

void EventArgs::add(const WireField& field, Sequence& sequence) {
  sequence_ = &sequence;
  switch (field.number) {
    case TrackEvent::kAnnotations:
      return add_annotation(field.bytes, Position::kArg, 0);
    case TrackEvent::kTask:
      add_posting_place(field.bytes);
      break;
    case TrackEvent::kSourceLocation:
    case TrackEvent::kSourceLocationIid:
      add_arg(attributes_, "source");
      write_location(field.type == WireType::kSized ? field.bytes : interned(Table::kSourceLocations, field.value));
      break;
    case TrackEvent::kLogMessage:
      add_log_message(field.bytes);
      break;
    default:
      typed_.add_event_field(field);
  }
  check_size(attributes_);
}

void EventArgs::add_annotation(std::string_view bytes, Position position, size_t depth) {
  check_depth(depth);
  Annotation annotation;
  for (WireReader in(bytes); in.more();) {
    const uint64_t tag = in.varint();
    if (tag == varint_tag(Note::kNameIid)) {
      annotation.name = interned(Table::kAnnotationNames, in.varint());
    } else if (is_common_number(tag)) {
      annotation.set_value(static_cast<uint32_t>(tag >> 3), in.varint(), {});
    } else if (tag == sized_tag(Note::kStringValue)) {
      annotation.set_value(Note::kStringValue, 0, in.sized());
    } else {
      read_rare_field(in.field_of(tag), annotation);
    }
  }
  if (position == Position::kArg) attributes_.put(AttributeKind::kArg);
  if (position != Position::kInArray) out_.key(annotation.name);
  write_value(annotation, bytes, depth);
  check_size(attributes_);
}

void EventArgs::read_rare_field(const WireField& field, Annotation& annotation) {
  if (field.number == Note::kName) {
    annotation.name = as_utf8(field.bytes, repaired_name_);
  } else if (field.number == Note::kProtoType) {
    annotation.proto_type = field.bytes;
  } else if (field.number == Note::kProtoTypeIid) {
    annotation.proto_type = interned(Table::kAnnotationTypes, field.value);
  } else {
    annotation.set_value(field.number, field.value, field.bytes);
  }
}

void EventArgs::write_value(const Annotation& annotation, std::string_view bytes, size_t depth) {
  const WireField& value = annotation.value;
  switch (value.number) {
    case Note::kBoolValue:
      return out_.boolean(value.value != 0);
    case Note::kUintValue:
      return out_.unsigned_integer(value.value);
    case Note::kIntValue:
      return out_.integer(value.as_int());
    case Note::kDoubleValue:
      return out_.real(value.as_double());
    case Note::kPointerValue:
      return out_.pointer(value.value);
    case Note::kStringValue:
      return write_text(out_, value.bytes);
    case Note::kStringIid:
      return out_.string(interned(Table::kAnnotationStrings, value.value));
    case Note::kJsonValue:
      return write_json(value.bytes, depth);
    case Note::kNestedValue:
      return write_nested(value.bytes, depth);
    case Note::kProtoValue:
      return typed_.write_message(annotation.proto_type, value.bytes, depth);
    case Note::kEntries:
    case Note::kItems: {
      const bool is_object = value.number == Note::kEntries;
      const size_t begun = is_object ? out_.begin_object() : out_.begin_array();
      each_field(bytes, value.number, [&](const WireField& inner) {
        add_annotation(inner.bytes, is_object ? Position::kInObject : Position::kInArray, depth + 1);
      });
      return out_.end(begun);
    }
    default:
      if (value.number != 0) context_.lose_numbered(kUnknownField, "DebugAnnotation", value.number);
      return out_.null();
  }
}

void EventArgs::write_json(std::string_view text, size_t depth) {
  if (!json_.write(text, out_, depth)) write_text(out_, text);
}

void EventArgs::write_nested(std::string_view bytes, size_t depth) {
  check_depth(depth);
  const Message value(bytes);
  if (value[NestedValue::kType] == NestedValue::OBJECT) {
    const size_t object = out_.begin_object();
    WireReader keys(bytes);  // Keys and values are two lists of one length.
    std::string repaired;
    value.each(NestedValue::kEntries, [&](const WireField& entry) {
      WireField key;
      while (key.number != NestedValue::kKeys && keys.more()) key = keys.next();
      if (key.number != NestedValue::kKeys) throw MalformedPacket("an argument has more values than keys");
      out_.key(as_utf8(key.bytes, repaired));
      write_nested(entry.bytes, depth + 1);
    });
    return out_.end(object);
  }
  if (value[NestedValue::kType] == NestedValue::ARRAY) {
    const size_t array = out_.begin_array();
    value.each(NestedValue::kItems, [&](const WireField& item) { write_nested(item.bytes, depth + 1); });
    return out_.end(array);
  }
  if (value.has(NestedValue::kIntValue)) return out_.integer(value.as_int(NestedValue::kIntValue));
  if (value.has(NestedValue::kDoubleValue)) return out_.real(std::bit_cast<double>(value[NestedValue::kDoubleValue]));
  if (value.has(NestedValue::kBoolValue)) return out_.boolean(value[NestedValue::kBoolValue] != 0);
  if (value.has(NestedValue::kStringValue)) return write_text(out_, value.bytes(NestedValue::kStringValue));
  out_.null();
}

// Under the keys that Chrome's own JSON has.
void EventArgs::add_posting_place(std::string_view task) {
  const Message location(interned(Table::kSourceLocations, Message(task)[pftrace::TaskExecution::kPostedFromIid]));
  const auto add_text = [&](std::string_view key, uint32_t field) {
    if (location.has(field)) write_text(add_arg(attributes_, key), location.bytes(field));
  };
  add_text("src_file", SourceLocation::kFile);
  add_text("src_func", SourceLocation::kFunction);
  if (location.has(SourceLocation::kLine)) {
    add_arg(attributes_, "src_line").unsigned_integer(location[SourceLocation::kLine]);
  }
}

void EventArgs::write_location(std::string_view bytes) {
  const Message location(bytes);
  const size_t object = out_.begin_object();
  const auto add_text = [&](std::string_view key, uint32_t field) {
    if (!location.has(field)) return;
    out_.key(key);
    write_text(out_, location.bytes(field));
  };
  add_text("file_name", SourceLocation::kFile);
  add_text("function_name", SourceLocation::kFunction);
  if (location.has(SourceLocation::kLine)) {
    out_.key("line_number");
    out_.unsigned_integer(location[SourceLocation::kLine]);
  }
  out_.end(object);
}

void EventArgs::add_log_message(std::string_view bytes) {
  using pftrace::LogMessage;
  const Message log(bytes);
  const size_t object = add_arg(attributes_, "log_message").begin_object();
  out_.key("message");
  out_.string(interned(Table::kLogBodies, log[LogMessage::kBodyIid]));
  if (log.has(LogMessage::kPriority)) {
    out_.key("priority");
    out_.integer(log.as_int32(LogMessage::kPriority));
  }
  if (log.has(LogMessage::kSourceLocationIid)) {
    out_.key("source");
    write_location(interned(Table::kSourceLocations, log[LogMessage::kSourceLocationIid]));
  }
  out_.end(object);
}

}  // namespace traceconv::perfetto
