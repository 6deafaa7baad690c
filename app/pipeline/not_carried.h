// The loss of the kinds of event that an output's format has no place for.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>
#include <string>
#include <string_view>

#include "converter/ir/losses.h"

namespace traceconv {

constexpr std::string_view kNotCarriedEnding = ".not_carried";  // Of its id, which starts with the format's name.

inline std::string not_carried_message(std::span<const std::string_view> formats) {
  const auto others = formats.first(formats.size() - 1);
  return fmt::format("left out events that {}{}{} cannot carry", fmt::join(others, ", "), others.empty() ? "" : " and ",
                     formats.back());
}

// Empty for any other loss.
inline std::string_view format_not_carrying(const Loss& loss) {
  const std::string_view id = loss.id;
  return id.substr(0, id.ends_with(kNotCarriedEnding) ? id.size() - kNotCarriedEnding.size() : 0);
}

}  // namespace traceconv
