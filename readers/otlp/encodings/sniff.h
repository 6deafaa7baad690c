// OTLP's protobuf has no magic, and does not say which signal it holds, so both are told by its structure.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "converter/base/input.h"

namespace traceconv::otlp {

enum class Encoding : uint8_t { kJson, kWire, kFrames };

constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";

// Nothing if the input is not OTLP.
std::optional<Encoding> encoding_of(const Input& input);

// Whether the bytes start a request in protobuf, and have enough of it to tell.
bool starts_wire_request(std::string_view bytes);

enum class Signal : uint8_t { kSpan, kProfile, kOldProfile, kOther };

// Of a member of a scope, from its start.
Signal signal_of(std::string_view start);

}  // namespace traceconv::otlp
