// Losses as lines for a terminal.
#pragma once

#include <string>
#include <vector>

#include "app/pipeline/report.h"

namespace traceconv::cli {

// What is left of two lines of 80 columns after "traceconv: ".
constexpr size_t kMessageRoom = 149;

// All that the report has on it, and the remedy.
std::string full_loss_line(const Loss& loss);
// The place, the cause and the remedy.
std::string damage_line(const Loss& damage);

struct Warnings {
  std::vector<std::string> lines;  // Each fits kMessageRoom.
  size_t hidden_notes = 0;
};

// What the user should hear of, damage aside. What several outputs have in common is said once.
Warnings warnings_of(const Report& report);

}  // namespace traceconv::cli
