#pragma once

#include <string>

#include "converter/analysis/profile/function_table.h"

namespace traceconv::cli {

// For a terminal. `more` rows have been left out.
std::string table_text(const FunctionTable& table, size_t more);

// "1.20 s, 25.0% of the base's total"
std::string show_growth(int64_t change, const FunctionTable& table);

}  // namespace traceconv::cli
