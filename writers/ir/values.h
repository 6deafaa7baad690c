#pragma once

#include <string_view>

#include "converter/base/proto/proto_writer.h"

namespace traceconv::ir_writer {

// Adds packed attributes as a repeated Attribute field.
void add_attributes(ProtoWriter& out, int field, std::string_view packed);

}  // namespace traceconv::ir_writer
