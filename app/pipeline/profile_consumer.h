#pragma once

#include "app/pipeline/request.h"
#include "converter/analysis/profile/named_stacks.h"

namespace traceconv {

// Hands `take` the profile that folded stacks would show, with the losses of a table.
Consumer profile_consumer(const Request& request, bool inlines_by_default,
                          std::function<void(const NamedStacks&)> take);

}  // namespace traceconv
