// Job schedulers and `ulimit -v` limit address space, of which a thread reserves far more than it uses.
#pragma once

#include <cstdint>
#include <optional>

namespace traceconv {

std::optional<uint64_t> address_space_limit();

// `wanted`, or fewer if their stacks and buffers would crowd out the trace. At least 1.
unsigned threads_that_fit(unsigned wanted);

}  // namespace traceconv
