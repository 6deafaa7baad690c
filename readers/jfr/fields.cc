#include "readers/jfr/fields.h"

#include "converter/base/text/text.h"
#include "converter/ir/limits.h"
#include "readers/jfr/wire.h"

namespace traceconv::jfr {
namespace {

constexpr size_t kMostKeptText = 1 << 20;
constexpr size_t kMostKeptTexts = 32 << 10;

FieldKind kind_of_item(const Member& member) {
  const Base base = member.type->base;
  if (member.is_key || base == Base::kString || base == Base::kChar) return FieldKind::kString;
  if (base == Base::kStruct) return FieldKind::kStruct;
  if (base == Base::kBool) return FieldKind::kBool;
  if (base == Base::kFloat) return FieldKind::kFloat;
  if (base == Base::kDouble) return FieldKind::kDouble;
  if (member.unit != TimeUnit::kNone) return FieldKind::kInt64;
  if (base == Base::kByte) return member.is_unsigned ? FieldKind::kUint8 : FieldKind::kInt8;
  if (base == Base::kShort) return member.is_unsigned ? FieldKind::kUint16 : FieldKind::kInt16;
  if (base == Base::kInt) return member.is_unsigned ? FieldKind::kUint32 : FieldKind::kInt32;
  return member.is_address ? FieldKind::kPointer : member.is_unsigned ? FieldKind::kUint64 : FieldKind::kInt64;
}

void put_text(Buffer& to, std::string_view text) {
  to.put(static_cast<uint32_t>(text.size()));
  to.append(text);
}

}  // namespace

std::optional<Field> field_for(const Member& member, size_t& fields_left, unsigned depth) {
  if (fields_left == 0 || depth == kDeepestValue) return std::nullopt;
  --fields_left;
  Field item{std::string(member.name), kind_of_item(member)};
  if (item.kind == FieldKind::kStruct) {
    if (member.type->members.empty()) return std::nullopt;
    for (const Member& inner : member.type->members) {
      std::optional<Field> child = field_for(inner, fields_left, depth + 1);
      if (!child) return std::nullopt;
      item.children.push_back(std::move(*child));
    }
  }
  if (!member.is_array) return item;
  return Field{std::string(member.name), FieldKind::kArray, 0, {std::move(item)}};
}

void FieldPacker::pack(const Member& member, ByteCursor& in, Buffer& to) {
  uint64_t count = 1;
  if (member.is_array) to.put(static_cast<uint32_t>(count = read_count(in, "an array")));
  for (; count != 0; --count) {
    pack_item(member, in, to);
    if (to.size() > kMaxRecordSize) in.fail("an event's fields exceed 64 MiB");
  }
}

void FieldPacker::pack_item(const Member& member, ByteCursor& in, Buffer& to) {
  const Class& type = *member.type;
  if (member.is_key) return put_text(to, text_for(type, read_number(in, "a key")));
  switch (kind_of_item(member)) {
    case FieldKind::kStruct:
      for (const Member& inner : type.members) pack(inner, in, to);
      return;
    case FieldKind::kString:
      if (type.base == Base::kChar) {
        Buffer letter;
        append_utf8(letter, static_cast<uint16_t>(read_number(in, "a field")));
        return put_text(to, until_nul(letter.view()));
      } else {
        text_.clear();
        const std::optional<uint64_t> key = read_string(in, text_);
        return put_text(to, key ? text_for(type, *key) : text_);
      }
    case FieldKind::kBool:
      return to.put(in.read<uint8_t>("a field") != 0);
    case FieldKind::kFloat:
      return to.put(byte_swap(in.read<uint32_t>("a field")));
    case FieldKind::kDouble:
      return to.put(byte_swap(in.read<uint64_t>("a field")));
    case FieldKind::kInt8:
    case FieldKind::kUint8:
      return to.put(in.read<uint8_t>("a field"));
    case FieldKind::kInt16:
    case FieldKind::kUint16:
      return to.put(static_cast<uint16_t>(read_number(in, "a field")));
    case FieldKind::kInt32:
    case FieldKind::kUint32:
      return to.put(static_cast<uint32_t>(read_number(in, "a field")));
    default:
      return to.put(read_integer(member, in, clock_));
  }
}

std::string_view FieldPacker::text_for(const Class& type, uint64_t key) {
  const uint32_t entry = pools_.find(type, key);
  auto found = known_.find(entry);
  if (found == known_.end()) {
    if (texts_.size() > kMostKeptText || known_.size() >= kMostKeptTexts) {
      texts_.clear();
      known_.clear();
    }
    text_.clear();
    names_.append_entry(type, entry, text_);
    found = known_.emplace(entry, std::pair<uint32_t, uint32_t>(texts_.size(), text_.size())).first;
    texts_ += text_;
  }
  return std::string_view(texts_).substr(found->second.first, found->second.second);
}

}  // namespace traceconv::jfr
