// The wrappers in which text arrives.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "converter/base/input.h"
#include "converter/ir/losses.h"

namespace traceconv::ftrace {

// Where the zlib stream starts, if this is what `atrace -z` writes.
std::optional<size_t> atrace_stream_start(std::string_view head);

// The input's text, inflated if it is atrace's.
std::unique_ptr<ByteSource> open_ftrace_text(Input& input, Losses& losses);

}  // namespace traceconv::ftrace
