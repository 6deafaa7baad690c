// The names that every output shows for the same thing.
#pragma once

#include <string>
#include <string_view>

#include "converter/ir/catalog.h"
#include "converter/ir/event.h"

namespace traceconv {

// What profiles and --event call all slices on tracks, and all async ones.
constexpr const char* kSlicesEvent = "slices";
constexpr const char* kAsyncSlicesEvent = "async_slices";

// The event's own name, or else its type's.
inline std::string_view event_name(const Catalog& catalog, const Event& event) {
  return event.name_size != 0 ? event.name() : std::string_view(catalog[event.type].name);
}

// For a frame without a symbol: "[libc.so.6]", or "[unknown]" outside any module.
std::string unnamed_frame_name(const Catalog& catalog, const Frame& frame);

// The process's name, and the input that it is from if a merge has namesakes: "python (rank 1)". It may be empty.
std::string process_title(const Process& process);

// For outputs that have only one text for a process: its title, or else "pid 12", and its labels. Empty for kNone.
std::string process_name(const Catalog& catalog, ProcessId process);

}  // namespace traceconv
