// Checks the values that a stream holds, before they enter a chunk.
#pragma once

#include <vector>

#include "converter/base/buffer.h"
#include "converter/ir/record_type.h"
#include "readers/ir/wire.h"

namespace traceconv::ir_reader {

// Packs a repeated Attribute field. Without `with_args`, args are checked and then dropped.
void decode_attributes(const Wire& message, int field, bool with_args, Buffer& to);

// `packed` must be exactly one value for each field. `event` is for the error.
void check_field_values(const std::vector<Field>& fields, std::string_view packed, const Wire& event);

}  // namespace traceconv::ir_reader
