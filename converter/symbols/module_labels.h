// The names under which the losses of symbols count modules and files. Reports keep only this text.
#pragma once

#include <string>
#include <string_view>

#include "converter/ir/code.h"

namespace traceconv::symbols {

std::string label_of(const Module& module);
// Of a file that was found and not used.
std::string refusal_label(std::string_view file, std::string_view cause);

// Either label without its build id or cause.
std::string_view path_in_label(std::string_view label);

// What the code behind a label gets its names from.
enum class NameSource : uint8_t { kBinary, kRuntime, kKernel };
NameSource name_source_of(std::string_view label);

}  // namespace traceconv::symbols
