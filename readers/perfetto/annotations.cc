#include "readers/perfetto/annotations.h"

#include "converter/base/text/text.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::NestedValue;
using Note = pftrace::Annotation;

void check_depth(size_t depth) {
  if (depth >= kMaxNesting) throw MalformedMessage("arguments are nested more than 200 deep");
}

bool is_common_number(uint64_t tag) {
  return tag == varint_tag(Note::kIntValue) || tag == varint_tag(Note::kUintValue) ||
         tag == varint_tag(Note::kBoolValue) || tag == varint_tag(Note::kStringIid);
}

}  // namespace

void write_text(ValueWriter out, std::string_view text) {
  is_utf8(text) ? out.string(text) : out.string(repair_utf8(text));
}

struct Annotations::Annotation {
  void set_value(uint32_t number, uint64_t bits, std::string_view bytes) {
    value.number = number;
    value.value = bits;
    value.bytes = bytes;
  }

  std::string_view name;
  std::optional<uint64_t> name_iid;  // In the place of `name`.
  WireField value;                   // Of an object or an array, its last entry.
  std::string_view proto_type;
};

[[gnu::always_inline]] inline void Annotations::parse(std::string_view bytes, Annotation& annotation) {
  for (WireReader in(bytes); in.more();) {
    const uint64_t tag = in.varint();
    if (tag == varint_tag(Note::kNameIid)) {
      annotation.name_iid = in.varint();
    } else if (is_common_number(tag)) {
      annotation.set_value(static_cast<uint32_t>(tag >> 3), in.varint(), {});
    } else if (tag == sized_tag(Note::kStringValue)) {
      annotation.set_value(Note::kStringValue, 0, in.sized());
    } else {
      read_rare_field(in.field_of(tag), annotation);
    }
  }
}

void Annotations::add(std::string_view bytes, Position position, size_t depth) {
  check_depth(depth);
  Annotation annotation;
  parse(bytes, annotation);
  if (annotation.name_iid) annotation.name = surroundings_.interned(Table::kAnnotationNames, *annotation.name_iid);
  if (position == Position::kArg) attributes_.put(AttributeKind::kArg);
  if (position != Position::kInArray) out_.key(annotation.name);
  write_value(annotation, bytes, depth);
  check_size(attributes_);
}

std::optional<uint64_t> Annotations::add_but_interned_name(std::string_view bytes) {
  Annotation annotation;
  parse(bytes, annotation);
  if (!annotation.name_iid) add_arg(attributes_, annotation.name);
  write_value(annotation, bytes, 0);
  return annotation.name_iid;
}

void Annotations::read_rare_field(const WireField& field, Annotation& annotation) {
  if (field.number == Note::kName) {
    annotation.name = as_utf8(field.bytes, repaired_name_);
    annotation.name_iid.reset();
  } else if (field.number == Note::kProtoType) {
    annotation.proto_type = field.bytes;
  } else if (field.number == Note::kProtoTypeIid) {
    annotation.proto_type = surroundings_.interned(Table::kAnnotationTypes, field.value);
  } else {
    annotation.set_value(field.number, field.value, field.bytes);
  }
}

void Annotations::write_value(const Annotation& annotation, std::string_view bytes, size_t depth) {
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
      return out_.string(surroundings_.interned(Table::kAnnotationStrings, value.value));
    case Note::kJsonValue:
      return write_json(value.bytes, depth);
    case Note::kNestedValue:
      return write_nested(value.bytes, depth);
    case Note::kProtoValue:
      return surroundings_.write_message(annotation.proto_type, value.bytes, depth);
    case Note::kEntries:
    case Note::kItems: {
      const bool is_object = value.number == Note::kEntries;
      const size_t begun = is_object ? out_.begin_object() : out_.begin_array();
      each_field(bytes, value.number, [&](const WireField& inner) {
        add(inner.bytes, is_object ? Position::kInObject : Position::kInArray, depth + 1);
      });
      return out_.end(begun);
    }
    default:
      if (value.number != 0) surroundings_.lose_field(value.number);
      return out_.null();
  }
}

void Annotations::write_json(std::string_view text, size_t depth) {
  if (!json_.write(text, out_, depth)) write_text(out_, text);
}

void Annotations::write_nested(std::string_view bytes, size_t depth) {
  check_depth(depth);
  const Message value(bytes);
  if (value[NestedValue::kType] == NestedValue::OBJECT) {
    const size_t object = out_.begin_object();
    WireReader keys(bytes);  // Keys and values are two lists of one length.
    std::string repaired;
    value.each(NestedValue::kEntries, [&](const WireField& entry) {
      WireField key;
      while (key.number != NestedValue::kKeys && keys.more()) key = keys.next();
      if (key.number != NestedValue::kKeys) throw MalformedMessage("an argument has more values than keys");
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

}  // namespace traceconv::perfetto
