#pragma once

#include <tsl/robin_map.h>

#include <string>

#include "converter/ir/reader.h"
#include "readers/ctf/facts.h"

namespace traceconv::ctf {

using FunctionNames = tsl::robin_map<ProcessAddress, std::string, ProcessAddress::Hash>;

// From the binaries that LTTng's state dump lists. A function that gets no name is called by its place in its binary,
// or else by its address.
FunctionNames name_functions(const Facts& facts, const std::string& recording, TraceBuilder& trace);

}  // namespace traceconv::ctf
