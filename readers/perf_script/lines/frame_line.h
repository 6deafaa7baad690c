// A frame is "address symbol+0xoffset (module)", on a line of its own or at the end of a record's first line.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace traceconv::perf_script {

constexpr size_t kAddressWidth = 17;

struct FrameLine {
  uint64_t address = 0;     // An offset in the module's file, or an address in memory; the text does not say which.
  std::string_view symbol;  // Empty if unknown.
  std::string_view module;  // Likewise.
  bool has_module_column = false;
  bool is_inlined = false;
};

std::optional<FrameLine> parse_frame_line(std::string_view line);

// Where the sampled address starts, with its padding, or else the size of the text.
size_t find_address_column(std::string_view text);

// What follows the event's name.
struct Payload {
  std::string_view before;
  std::string_view frame;  // Empty if there is none.
  std::string_view after;
};
Payload split_payload(std::string_view payload, bool is_tracepoint);

// With `-F +srcline`, "  file:line" follows a frame, and has its "(inlined)".
struct SourceLine {
  std::string_view file;  // Empty if unknown.
  uint32_t line = 0;
  bool is_inlined = false;
};
std::optional<SourceLine> parse_source_line(std::string_view line);

}  // namespace traceconv::perf_script
