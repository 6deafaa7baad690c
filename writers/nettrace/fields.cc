#include "writers/nettrace/fields.h"

#include <algorithm>

#include "converter/base/text/text.h"

namespace traceconv::nettrace_writer {
namespace {

using wire::TypeCode;

constexpr size_t kMaxStructDepth = 8;  // Deeper objects are JSON text.

// In the order of FieldKind, up to kString. The one-byte bool is newer than the TraceEvent that we promise.
constexpr TypeCode kFieldTypes[] = {TypeCode::kBool32,   TypeCode::kInt8,   TypeCode::kUint8,      TypeCode::kInt16,
                                    TypeCode::kUint16,   TypeCode::kInt32,  TypeCode::kUint32,     TypeCode::kInt64,
                                    TypeCode::kUint64,   TypeCode::kUint64, TypeCode::kFloat,      TypeCode::kDouble,
                                    TypeCode::kFileTime, TypeCode::kGuid,   TypeCode::kUtf16String};

bool is_copied_scalar(const Field& field) { return field.kind > FieldKind::kBool && field.kind < FieldKind::kString; }

bool is_fixed_array(const Field& field) {
  return field.kind == FieldKind::kArray && field.count != 0 && field.count <= 1024 &&
         is_copied_scalar(field.children[0]);
}

size_t smallest_size(const Field& field) {
  if (is_copied_scalar(field) || is_fixed_array(field)) return fixed_size(field).value_or(0);
  size_t size = sizeof(uint32_t);
  for (const Field& child : field.children) size += smallest_size(child);
  return size;
}

// Values that no NetTrace type fits are JSON text: arrays, null, and empty or deep objects.
TypeCode type_of(const Value& value, size_t depth) {
  switch (value.kind) {
    case ValueKind::kBool:
      return TypeCode::kBool32;
    case ValueKind::kInt:
      return TypeCode::kVarInt;
    case ValueKind::kUint:
    case ValueKind::kPointer:
      return TypeCode::kVarUint;
    case ValueKind::kDouble:
      return TypeCode::kDouble;
    case ValueKind::kBytes:
      return TypeCode::kArray;
    case ValueKind::kObject:
      return value.bytes.empty() || depth == kMaxStructDepth ? TypeCode::kUtf16String : TypeCode::kStruct;
    default:
      return TypeCode::kUtf16String;
  }
}

void append_value_shape(Buffer& to, std::string_view key, const Value& value, size_t depth) {
  const TypeCode type = type_of(value, depth);
  to.put(type);
  to.put_sized(key);
  if (type != TypeCode::kStruct) return;
  for_each_member(value, [&](std::string_view name, const Value& v) { append_value_shape(to, name, v, depth + 1); });
  to.push(0);
}

std::string_view take_front(std::string_view& packed, size_t size) {
  const std::string_view front(packed.data(), size);
  packed.remove_prefix(size);
  return front;
}

uint32_t take_count(std::string_view& packed) { return load<uint32_t>(take_front(packed, sizeof(uint32_t)).data()); }

}  // namespace

size_t FieldList::begin(std::string_view name) {
  ++count_;
  const size_t begun = begin_sized(bytes_);
  bytes_.put_sized(name);
  return begun;
}

void FieldList::add(std::string_view name, TypeCode type) {
  const size_t begun = begin(name);
  bytes_.put(type);
  end_sized(bytes_, begun);
}

void FieldList::add_utf8(std::string_view name) {
  const size_t begun = begin(name);
  bytes_.put(TypeCode::kArray);
  bytes_.put(TypeCode::kUtf8Unit);
  end_sized(bytes_, begun);
}

void FieldList::add(const Field& field) {
  const size_t begun = begin(field.name);
  put_type(field);
  end_sized(bytes_, begun);
}

void FieldList::put_type(const Field& field) {
  if (field.kind == FieldKind::kBytes) {
    bytes_.put(TypeCode::kArray);
    bytes_.put(TypeCode::kUint8);
  } else if (field.kind == FieldKind::kArray) {
    bytes_.put(is_fixed_array(field) ? TypeCode::kFixedArray : TypeCode::kArray);
    put_type(field.children[0]);
    if (is_fixed_array(field)) bytes_.put(static_cast<uint16_t>(field.count));
  } else if (field.kind == FieldKind::kStruct) {
    FieldList members;
    for (const Field& child : field.children) members.add(child);
    bytes_.put(TypeCode::kStruct);
    members.append_to(bytes_);
  } else {
    bytes_.put(kFieldTypes[static_cast<size_t>(field.kind)]);
  }
}

void FieldList::add_args(std::string_view attributes) {
  for_each_arg(attributes, [&](std::string_view key, const Value& value) { add_value(key, value, 0); });
}

void FieldList::add_value(std::string_view name, const Value& value, size_t depth) {
  const size_t begun = begin(name);
  const TypeCode type = type_of(value, depth);
  bytes_.put(type);
  if (type == TypeCode::kArray) bytes_.put(TypeCode::kUint8);
  if (type == TypeCode::kStruct) {
    FieldList members;
    for_each_member(value, [&](std::string_view key, const Value& v) { members.add_value(key, v, depth + 1); });
    members.append_to(bytes_);
  }
  end_sized(bytes_, begun);
}

void FieldList::append_to(Buffer& to) const {
  to.put(count_);
  to.append(bytes_.view());
}

bool can_declare(std::span<const Field> fields) {
  constexpr size_t kLimit = 24000;  // Leaves room for args, in a metadata row and in a payload.
  FieldList list;
  size_t size = 0;
  for (const Field& field : fields) {
    list.add(field);
    size += smallest_size(field);
  }
  return list.size() <= kLimit && size <= kLimit;
}

void append_shape(Buffer& to, std::string_view attributes) {
  for_each_arg(attributes, [&](std::string_view key, const Value& value) { append_value_shape(to, key, value, 0); });
}

std::vector<FieldStep> plan_fields(std::span<const Field> fields) {
  std::vector<FieldStep> steps;
  for (const Field& field : fields) {
    if (steps.empty() || steps.back().converted != nullptr) steps.emplace_back();
    if (is_copied_scalar(field) || is_fixed_array(field)) {
      steps.back().copied_bytes += smallest_size(field);
    } else {
      steps.back().converted = &field;
    }
  }
  return steps;
}

void PayloadWriter::text(std::string_view utf8) {
  if (utf8.size() > limit_) [[unlikely]]
    return rare_text(utf8);
  char* at = to_.room(2 * utf8.size() + 2);
  unsigned unusual = 0;  // Its top bit is set by a NUL, and by anything beyond ASCII.
  for (const char c : utf8) {
    const auto byte = static_cast<uint8_t>(c);
    unusual |= byte | (byte - 1U);
    at = store(at, uint16_t{byte});
  }
  if ((unusual & 0x80) != 0) [[unlikely]]
    return rare_text(utf8);
  to_.advance_to(store(at, uint16_t{0}));
}

void PayloadWriter::rare_text(std::string_view utf8) {
  was_cut |= utf8.size() > limit_;
  const size_t start = to_.size();
  append_utf16(to_, cut_utf8(utf8, limit_));
  for (char* at = to_.data() + start; at != to_.data() + to_.size(); at += sizeof(uint16_t)) {
    if (load<uint16_t>(at) != 0) continue;
    store(at, uint16_t{0xfffd});  // A zero would end the string, and shift every later field.
    had_nul = true;
  }
  to_.put(uint16_t{0});
}

void PayloadWriter::bytes(std::string_view bytes) {
  was_cut |= bytes.size() > limit_;
  bytes = bytes.substr(0, limit_);
  to_.put(static_cast<uint16_t>(bytes.size()));
  to_.append(bytes);
}

void PayloadWriter::fields(std::span<const FieldStep> steps, std::string_view& packed) {
  for (const FieldStep& step : steps) {
    to_.append(take_front(packed, step.copied_bytes));
    if (step.converted != nullptr) field(*step.converted, packed);
  }
}

void PayloadWriter::field(const Field& field, std::string_view& packed) {
  if (field.kind == FieldKind::kString) {
    text(take_front(packed, take_count(packed)));
  } else if (field.kind == FieldKind::kBool) {
    to_.put(static_cast<uint32_t>(take_front(packed, 1)[0] != 0));
  } else if (field.kind == FieldKind::kBytes) {
    bytes(take_front(packed, take_count(packed)));
  } else if (field.kind == FieldKind::kStruct) {
    for (const Field& child : field.children) this->field(child, packed);
  } else if (is_copied_scalar(field) || is_fixed_array(field)) {
    to_.append(take_front(packed, smallest_size(field)));
  } else {
    array(field, packed);
  }
}

void PayloadWriter::array(const Field& field, std::string_view& packed) {
  const size_t count = field.count != 0 ? field.count : take_count(packed);
  const size_t kept = std::min(count, limit_);
  was_cut |= kept < count;
  to_.put(static_cast<uint16_t>(kept));
  for (size_t i = 0; i < count; ++i) {
    const size_t before = to_.size();
    this->field(field.children[0], packed);
    if (i >= kept) to_.truncate(before);
  }
}

void PayloadWriter::args(std::string_view attributes) {
  for_each_arg(attributes, [&](std::string_view, const Value& arg) { value(arg, 0); });
}

void PayloadWriter::value(const Value& value, size_t depth) {
  switch (type_of(value, depth)) {
    case TypeCode::kBool32:
      return to_.put(static_cast<uint32_t>(value.bits));
    case TypeCode::kVarInt:
      return to_.put_varint(zigzag(value.as_int()));
    case TypeCode::kVarUint:
      return to_.put_varint(value.bits);
    case TypeCode::kDouble:
      return to_.put(value.bits);
    case TypeCode::kArray:
      return bytes(value.bytes);
    case TypeCode::kStruct:
      return for_each_member(value, [&](std::string_view, const Value& member) { this->value(member, depth + 1); });
    default:
      if (value.kind == ValueKind::kString) return text(value.bytes);
      json_.clear();
      append_json(json_, value);
      text(json_.view());
  }
}

bool put_short_utf8(Buffer& to, std::string_view utf8) {
  const std::string_view kept = cut_utf8(utf8, PayloadWriter::kMaxItems);
  to.put(static_cast<uint16_t>(kept.size()));
  to.append(kept);
  return kept.size() == utf8.size();
}

}  // namespace traceconv::nettrace_writer
