// The kinds of ftrace event that we know. A trace gives only their field numbers.
#pragma once

#include <cstdint>
#include <string_view>

namespace traceconv::perfetto {

struct FtraceKind {
  uint32_t number;
  std::string_view system;
  std::string_view name;
  // Its fields in the order of their numbers, from 1: a name and a type, as in "comm:s pid:i".
  // The types are s (text), i (signed), u (unsigned), p (pointer) and a (array of u); "-" is an unused number.
  // An event that stands for something else, such as a slice or a counter, keeps them only where they add to it.
  std::string_view fields{};
};

// Null if it is not known.
const FtraceKind* find_ftrace_kind(uint32_t number);

}  // namespace traceconv::perfetto
