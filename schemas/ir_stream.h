// What ir.proto says in its comments, for the code on both sides of the stream.
#pragma once

#include <cstdint>
#include <string_view>

#include "schemas/ir.pb.h"

namespace traceconv::ir {

constexpr std::string_view kMagic = "traceconv-ir";
constexpr uint32_t kVersion = 1;

}  // namespace traceconv::ir
