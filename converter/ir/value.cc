#include "converter/ir/value.h"

namespace traceconv {

void ValueWriter::copy(const Value& value) {
  if (value.kind >= ValueKind::kArray) {
    tag(value.kind).put(static_cast<uint32_t>(value.bytes.size()));
    to_.append(value.bytes);
  } else if (value.kind >= ValueKind::kString) {
    tag(value.kind).put_sized(value.bytes);
  } else if (value.kind == ValueKind::kDouble) {
    real(value.as_double());
  } else if (value.kind == ValueKind::kInt) {
    integer(value.as_int());
  } else if (value.kind == ValueKind::kNull) {
    null();
  } else {
    varint(value.kind, value.bits);
  }
}

}  // namespace traceconv
