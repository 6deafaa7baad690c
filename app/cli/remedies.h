// What a user can do about a loss.
#pragma once

#include <string_view>

#include "converter/ir/losses.h"

namespace traceconv::cli {

// A few words that follow the loss's message. Empty if there is no advice, or the message has its own after a "; ".
std::string_view remedy_for(const Loss& loss);

// Whether a note tells of something that the user did not expect, and so is printed without --verbose.
bool needs_attention(const Loss& note);

}  // namespace traceconv::cli
