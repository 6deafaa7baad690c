#include "writers/ir/message.h"

#include "converter/ir/attributes.h"
#include "schemas/ir_stream.h"

namespace traceconv::ir_writer {
namespace {

void add_value(Message& attribute, const Value& value);

void add_items(Message& items, const Value& container) {
  for (ValueReader in(container.bytes); in.more();) {
    items.message(ir::Items::kItemsFieldNumber, [&](Message& item) {
      if (container.kind == ValueKind::kObject) item.bytes(ir::Attribute::kKeyFieldNumber, in.key());
      add_value(item, in.value());
    });
  }
}

void add_value(Message& attribute, const Value& value) {
  // The fields of a Value are numbered as the kinds are.
  static_assert(static_cast<int>(ValueKind::kBool) == ir::Value::kBoolValueFieldNumber &&
                static_cast<int>(ValueKind::kObject) == ir::Value::kObjectValueFieldNumber);
  const int field = static_cast<int>(value.kind);
  if (value.kind == ValueKind::kNull) return;
  attribute.message(ir::Attribute::kValueFieldNumber, [&](Message& out) {
    if (value.kind >= ValueKind::kArray) return out.message(field, [&](Message& items) { add_items(items, value); });
    if (value.kind >= ValueKind::kString) return out.bytes_always(field, value.bytes);
    if (value.kind == ValueKind::kDouble) return out.real_bits(field, value.bits);
    out.number_always(field, value.kind == ValueKind::kInt ? zigzag(value.as_int()) : value.bits);
  });
}

}  // namespace

void add_attributes(Message& message, int field, std::string_view packed) {
  for (AttributeReader attributes(packed); attributes.more();) {
    const Attribute attribute = attributes.next();
    message.message(field, [&](Message& out) {
      out.number(ir::Attribute::kKindFieldNumber, attribute.kind);
      out.bytes(ir::Attribute::kKeyFieldNumber, attribute.key);
      add_value(out, attribute.value);
    });
  }
}

}  // namespace traceconv::ir_writer
