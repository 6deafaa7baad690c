// Questions about files that are not open.
#pragma once

#include <string>

namespace traceconv {

// Sets errno if it is not.
bool is_readable(const std::string& path);

// "-" is standard input.
bool is_pipe(const std::string& input);

// Whether both are one regular file. "-" is standard output in the first, and standard input in the second.
bool would_replace(const std::string& output, const std::string& input);

// Whether both name one file, existing or not.
bool is_same_output(const std::string& a, const std::string& b);

}  // namespace traceconv
