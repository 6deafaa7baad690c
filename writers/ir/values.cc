#include "writers/ir/values.h"

#include "converter/ir/attributes.h"
#include "schemas/ir_stream.h"

namespace traceconv::ir_writer {
namespace {

void add_value(ProtoWriter& out, const Value& value);

void add_items(ProtoWriter& out, const Value& container) {
  for (ValueReader in(container.bytes); in.more();) {
    out.message(ir::Items::kItemsFieldNumber, [&] {
      if (container.kind == ValueKind::kObject) out.text(ir::Attribute::kKeyFieldNumber, in.key());
      add_value(out, in.value());
    });
  }
}

void add_value(ProtoWriter& out, const Value& value) {
  // The fields of a Value are numbered as the kinds are.
  static_assert(static_cast<int>(ValueKind::kBool) == ir::Value::kBoolValueFieldNumber &&
                static_cast<int>(ValueKind::kObject) == ir::Value::kObjectValueFieldNumber);
  const int field = static_cast<int>(value.kind);
  if (value.kind == ValueKind::kNull) return;
  out.message(ir::Attribute::kValueFieldNumber, [&] {
    if (value.kind >= ValueKind::kArray) return out.message(field, [&] { add_items(out, value); });
    if (value.kind >= ValueKind::kString) return out.bytes(field, value.bytes);
    if (value.kind == ValueKind::kDouble) return out.fixed64(field, value.bits);
    out.number(field, value.kind == ValueKind::kInt ? zigzag(value.as_int()) : value.bits);
  });
}

}  // namespace

void add_attributes(ProtoWriter& out, int field, std::string_view packed) {
  for (AttributeReader attributes(packed); attributes.more();) {
    const Attribute attribute = attributes.next();
    out.message(field, [&] {
      out.nonzero(ir::Attribute::kKindFieldNumber, attribute.kind);
      out.text(ir::Attribute::kKeyFieldNumber, attribute.key);
      add_value(out, attribute.value);
    });
  }
}

}  // namespace traceconv::ir_writer
