#pragma once

#include <string>

namespace traceconv::symbols {

// A C++ or Rust name as `perf script` shows it: without parameters, return type or hash. Other names are unchanged.
std::string demangle(const std::string& name);

}  // namespace traceconv::symbols
