// The HTML page that Android's systrace writes: a viewer, then blocks of ftrace text, JSON and process lists.
#pragma once

#include <string_view>

#include "converter/ir/reader.h"

namespace traceconv::ftrace {

bool is_html(std::string_view head);
bool is_systrace_page(std::string_view head);

void read_systrace_page(const Input& input, ByteSource& page, TraceBuilder& trace);

}  // namespace traceconv::ftrace
