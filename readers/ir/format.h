#pragma once

#include <string_view>

#include "converter/ir/reader.h"

namespace traceconv::ir_reader {

ReaderFormat reader_format();

// Reads what a plugin emits. Unlike a file, which may have been damaged, any fault in it throws InputError; so does the
// plugin's own error. The ids of its losses start with `plugin_name`.
void read_plugin_stream(Input& stream, TraceBuilder& trace, std::string_view plugin_name);

}  // namespace traceconv::ir_reader
