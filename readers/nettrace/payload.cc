#include "readers/nettrace/payload.h"

#include <algorithm>

#include "converter/base/text/text.h"

namespace traceconv::nettrace {
namespace {

using wire::TypeCode;

struct Scalar {
  FieldKind kind;
  uint8_t size;  // 0 unless the value is copied as it is.
};

// By type code. Arrays are settled by their items.
constexpr Scalar kScalars[] = {
    {FieldKind::kStruct, 0},   {FieldKind::kStruct, 0}, {FieldKind::kStruct, 0}, {FieldKind::kBool, 0},
    {FieldKind::kString, 0},   {FieldKind::kInt8, 1},   {FieldKind::kUint8, 1},  {FieldKind::kInt16, 2},
    {FieldKind::kUint16, 2},   {FieldKind::kInt32, 4},  {FieldKind::kUint32, 4}, {FieldKind::kInt64, 8},
    {FieldKind::kUint64, 8},   {FieldKind::kFloat, 4},  {FieldKind::kDouble, 8}, {FieldKind::kBytes, 0},
    {FieldKind::kFileTime, 8}, {FieldKind::kGuid, 16},  {FieldKind::kString, 0}, {FieldKind::kArray, 0},
    {FieldKind::kInt64, 0},    {FieldKind::kUint64, 0}, {FieldKind::kArray, 0},  {FieldKind::kString, 0},
    {FieldKind::kArray, 0},    {FieldKind::kArray, 0},  {FieldKind::kBool, 0}};
static_assert(std::size(kScalars) == static_cast<size_t>(TypeCode::kBool8) + 1);

const Scalar& scalar_of(const WireField& field) { return kScalars[static_cast<size_t>(field.type)]; }

size_t unit_size(const WireField& field) {
  return field.type == TypeCode::kUtf8Unit ? 1 : field.type == TypeCode::kUtf16Unit ? 2 : 0;
}

void put_bytes(Buffer& to, std::string_view bytes) {
  to.put(static_cast<uint32_t>(bytes.size()));
  to.append(bytes);
}

// The text ends at its first zero unit, if it has one.
void put_text(Buffer& to, std::string_view units, size_t unit) {
  if (unit == 1) {
    std::string repaired;
    return put_bytes(to, as_utf8(until_nul(units), repaired));
  }
  to.put(uint32_t{0});
  const size_t start = to.size();
  append_utf8_from_utf16(to, units);
  to.truncate(start + until_nul(to.view().substr(start)).size());
  store(to.data() + start - sizeof(uint32_t), static_cast<uint32_t>(to.size() - start));
}

}  // namespace

Field to_ir_field(const WireField& field) {
  Field result{field.name, field.is_pointer ? FieldKind::kPointer : scalar_of(field).kind};
  if (result.kind == FieldKind::kArray && unit_size(field.children[0]) != 0) return {field.name, FieldKind::kString};
  result.count = field.count;
  for (const WireField& child : field.children) result.children.push_back(to_ir_field(child));
  return result;
}

size_t PayloadReader::read(std::span<const WireField> fields, Buffer& to) {
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string_view rest = rest_;
    const size_t size = to.size();
    if (field(fields[i], to)) continue;
    rest_ = rest;
    to.truncate(size);
    return i;
  }
  return fields.size();
}

bool PayloadReader::field(const WireField& field, Buffer& to) {
  if (const size_t size = scalar_of(field).size; size != 0) return copy(size, field.is_pointer ? 8 : size, to);
  std::optional<std::string_view> bytes;
  switch (field.type) {
    case TypeCode::kStruct:
      return read(field.children, to) == field.children.size();
    case TypeCode::kBool32:
    case TypeCode::kBool8:
      return boolean(field.type == TypeCode::kBool8 || quirks_.narrow_bools ? 1 : 4, to);
    case TypeCode::kVarInt:
    case TypeCode::kVarUint:
      return varint(field.type == TypeCode::kVarInt, to);
    case TypeCode::kUtf16String:
      if ((bytes = take_utf16(rest_))) put_text(to, *bytes, 2);
      return bytes.has_value();
    case TypeCode::kUtf8Unit:
    case TypeCode::kUtf16Unit:
      if ((bytes = take(unit_size(field)))) put_text(to, *bytes, unit_size(field));
      return bytes.has_value();
    case TypeCode::kDecimal:
      if ((bytes = take(16))) put_bytes(to, *bytes);
      return bytes.has_value();
    case TypeCode::kArray:
      return (bytes = take(sizeof(uint16_t))) && items(field, load<uint16_t>(bytes->data()), to);
    case TypeCode::kFixedArray:
      return items(field, field.count, to);
    default:
      return distant_items(field, to);
  }
}

bool PayloadReader::copy(size_t size, size_t padded_size, Buffer& to) {
  if (rest_.size() < size) return false;
  char* const at = to.room(sizeof(Guid));
  store(at, uint64_t{0});
  if (size == 4) {
    store(at, load<uint32_t>(rest_.data()));
  } else if (size == 8) {
    store(at, load<uint64_t>(rest_.data()));
  } else {
    std::memcpy(at, rest_.data(), size);
  }
  to.advance_to(at + padded_size);
  rest_.remove_prefix(size);
  return true;
}

bool PayloadReader::boolean(size_t size, Buffer& to) {
  const std::optional<std::string_view> bytes = take(size);
  if (bytes) to.push(bytes->find_first_not_of('\0') == std::string_view::npos ? 0 : 1);
  return bytes.has_value();
}

bool PayloadReader::varint(bool is_signed, Buffer& to) {
  uint64_t value = 0;
  for (size_t i = 0; i < std::min(rest_.size(), kMaxVarintSize); ++i) {
    const auto byte = static_cast<uint8_t>(rest_[i]);
    value |= uint64_t{byte & 0x7fU} << (7 * i);
    if (byte >= 0x80) continue;
    rest_.remove_prefix(i + 1);
    to.put(is_signed ? static_cast<uint64_t>(unzigzag(value)) : value);
    return true;
  }
  return false;
}

// Every item uses a byte at least, so a false count soon fails.
bool PayloadReader::items(const WireField& array, size_t count, Buffer& to) {
  const WireField& item = array.children[0];
  if (const size_t unit = unit_size(item); unit != 0) {
    const std::optional<std::string_view> units = take(count * unit);
    if (units) put_text(to, *units, unit);
    return units.has_value();
  }
  if (array.count == 0) to.put(static_cast<uint32_t>(count));
  for (; count != 0; --count) {
    if (!field(item, to)) return false;
  }
  return true;
}

// The kernel's __data_loc and __rel_loc: an offset and a size in bytes.
bool PayloadReader::distant_items(const WireField& array, Buffer& to) {
  const std::optional<std::string_view> place = take(2 * sizeof(uint16_t));
  if (!place) return false;
  const size_t base = array.type == TypeCode::kRelativeArray ? whole_.size() - rest_.size() : 0;
  const size_t start = base + load<uint16_t>(place->data());
  const size_t size = load<uint16_t>(place->data() + sizeof(uint16_t));
  const size_t item_size = std::max<size_t>(unit_size(array.children[0]), scalar_of(array.children[0]).size);
  distant_bytes_ += size;  // Arrays that overlap could multiply the payload.
  if (item_size == 0 || start + size > whole_.size() || distant_bytes_ > 2 * whole_.size()) return false;
  unreferenced_ = std::min(unreferenced_, whole_.size() - start - size);
  return PayloadReader(whole_.substr(start, size), quirks_).items(array, size / item_size, to);
}

std::optional<std::string_view> PayloadReader::take(size_t size) {
  if (rest_.size() < size) return std::nullopt;
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

}  // namespace traceconv::nettrace
