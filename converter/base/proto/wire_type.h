#pragma once

#include <cstdint>

namespace traceconv {

// The low three bits of a protobuf field's tag.
enum class WireType : uint8_t { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };

}  // namespace traceconv
