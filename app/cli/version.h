#pragma once

#include <string_view>

namespace traceconv::cli {

std::string_view version();

}  // namespace traceconv::cli
