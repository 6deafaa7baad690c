#include "readers/ir/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"
#include "converter/ir/limits.h"
#include "schemas/ir_stream.h"

namespace traceconv::ir_reader {
namespace {

// Writers put such text into JSON as it is.
bool is_json_number(std::string_view text) {
  const auto take = [&](std::string_view one_of) {
    const bool found = !text.empty() && one_of.find(text.front()) != std::string_view::npos;
    text.remove_prefix(found ? 1 : 0);
    return found;
  };
  const auto take_digits = [&] {
    const size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
    text.remove_prefix(count);
    return count != 0;
  };
  take("-");
  if (!take("0") && !take_digits()) return false;
  if (take(".") && !take_digits()) return false;
  if (take("eE")) {
    take("+-");
    if (!take_digits()) return false;
  }
  return text.empty();
}

// The fields of a Value are numbered as the kinds are.
ValueKind kind_of(const Wire& value) {
  for (int field = ir::Value::kBoolValueFieldNumber; field <= ir::Value::kObjectValueFieldNumber; ++field) {
    if (value.has(field)) return static_cast<ValueKind>(field);
  }
  return ValueKind::kNull;
}

void decode_value(const Wire& value, ValueWriter out, size_t depth) {
  const ValueKind kind = kind_of(value);
  const int field = static_cast<int>(kind);
  switch (kind) {
    case ValueKind::kBool:
      return out.boolean(value.flag(field));
    case ValueKind::kInt:
      return out.integer(value.signed_number(field));
    case ValueKind::kString:
      return out.string(value.text(field, "a string value"));
    case ValueKind::kNumber:
      if (!is_json_number(value.bytes(field))) value.fail("a number_value is not a JSON number");
      return out.number(value.bytes(field));
    case ValueKind::kArray:
    case ValueKind::kObject:
      break;
    default:
      return out.copy({kind, value.number(field), value.bytes(field)});
  }
  if (depth == kMaxNesting) value.fail(fmt::format("values are nested more than {} deep", kMaxNesting));
  const size_t container = kind == ValueKind::kArray ? out.begin_array() : out.begin_object();
  value.message(field).for_each_message(ir::Items::kItemsFieldNumber, [&](const Wire& item) {
    if (kind == ValueKind::kObject) out.key(item.text(ir::Attribute::kKeyFieldNumber, "a key"));
    decode_value(item.message(ir::Attribute::kValueFieldNumber), out, depth + 1);
  });
  out.end(container);
}

bool suits(AttributeKind kind, const Wire& value) {
  const ValueKind found = kind_of(value);
  switch (kind) {
    case AttributeKind::kArg:
    case AttributeKind::kProperty:
      return true;
    case AttributeKind::kLabel:
      return found == ValueKind::kString || found == ValueKind::kInt || found == ValueKind::kUint;
    case AttributeKind::kActivityId:
    case AttributeKind::kRelatedActivityId:
    case AttributeKind::kTraceId:
      return found == ValueKind::kBytes && value.bytes(ir::Value::kBytesValueFieldNumber).size() == sizeof(Guid);
    case AttributeKind::kThreadTime:
    case AttributeKind::kThreadDuration:
      return found == ValueKind::kInt;
    default:
      return found == ValueKind::kUint;
  }
}

class FieldChecker {
 public:
  FieldChecker(std::string_view packed, const Wire& event) : rest_(packed), event_(event) {}

  void check(const Field& field) {
    // Writers repeat a field's name for each of its values.
    named_size_ += field.name.size() + 1;
    if (named_size_ > 4 * kMaxRecordSize) event_.fail("an event's fields are too many for their names");
    if (field.kind == FieldKind::kStruct) {
      for (const Field& child : field.children) check(child);
    } else if (field.kind == FieldKind::kArray) {
      for (uint32_t left = field.count != 0 ? field.count : take_size(field); left != 0; --left)
        check(field.children.front());
    } else if (field.kind == FieldKind::kString || field.kind == FieldKind::kBytes) {
      const std::string_view bytes = take(take_size(field), field);
      if (field.kind == FieldKind::kString && !is_utf8(bytes))
        event_.fail(fmt::format("the field '{}' is not UTF-8", field.name));
    } else {
      take(fixed_size(field).value_or(0), field);
    }
  }

  void finish() const {
    if (!rest_.empty()) event_.fail(fmt::format("an event has {} bytes more than its type's fields", rest_.size()));
  }

 private:
  std::string_view take(size_t size, const Field& field) {
    if (size > rest_.size()) event_.fail(fmt::format("an event ends inside its field '{}'", field.name));
    rest_.remove_prefix(size);
    return {rest_.data() - size, size};
  }
  uint32_t take_size(const Field& field) { return load<uint32_t>(take(sizeof(uint32_t), field).data()); }

  std::string_view rest_;
  const Wire& event_;
  size_t named_size_ = 0;
};

}  // namespace

void decode_attributes(const Wire& message, int field, bool with_args, Buffer& to) {
  bool is_first_arg = true;
  message.for_each_message(field, [&](const Wire& attribute) {
    const AttributeKind kind =
        attribute.up_to(ir::Attribute::kKindFieldNumber, kLastAttributeKind, "an attribute's kind");
    const Wire value = attribute.message(ir::Attribute::kValueFieldNumber);
    if (!suits(kind, value))
      attribute.fail(fmt::format("an attribute of kind {} has a value of the wrong type", static_cast<int>(kind)));
    const size_t before = to.size();
    const std::string_view key = attribute.text(ir::Attribute::kKeyFieldNumber, "a key");
    decode_value(value, add_attribute(to, kind, key), 0);
    if (kind != AttributeKind::kArg) return;
    const bool is_detail = std::exchange(is_first_arg, false) && key == kDetailArg;
    if (!with_args && !is_detail) to.truncate(before);
  });
}

void check_field_values(const std::vector<Field>& fields, std::string_view packed, const Wire& event) {
  FieldChecker checker(packed, event);
  for (const Field& field : fields) checker.check(field);
  checker.finish();
}

}  // namespace traceconv::ir_reader
