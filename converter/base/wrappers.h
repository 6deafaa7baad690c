// Whole-file wrappers: gzip, zstd, and a zip archive of one file.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "converter/base/input.h"

namespace traceconv {

bool is_wrapped(std::string_view head);

// The contents of a wrapper whose bytes are `head` and then `rest`. `name` is for messages.
std::unique_ptr<ByteSource> unwrap(const std::string& name, std::string_view head, std::unique_ptr<ByteSource> rest);

}  // namespace traceconv
