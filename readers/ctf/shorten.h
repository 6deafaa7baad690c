#pragma once

#include <cstdint>
#include <vector>

#include "readers/ctf/steps.h"

namespace traceconv::ctf {

// Renumbers the slots by `slots`, drops alignment that always holds, and joins runs of plain numbers into one copy.
void shorten(Steps& steps, const std::vector<uint32_t>& slots);

}  // namespace traceconv::ctf
