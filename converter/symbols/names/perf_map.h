// perf-PID.map: lines of "START SIZE NAME" that a JIT compiler appends. Where lines overlap, the last one wins.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "converter/base/os/file.h"
#include "converter/symbols/finder.h"

namespace traceconv::symbols {

// The map of a module of the kind kJit.
std::optional<File> open_perf_map(Finder& finder, const Module& module);

struct MapLine {
  uint64_t start = 0;
  uint64_t size = 0;
  std::string_view name;
};

// Also reads an r2rmap. Returns how many lines have another form.
uint64_t for_each_map_line(const File& map, const std::function<void(const MapLine&)>& visit);

// Answers the requests that the map covers.
struct Naming;
void name_from_map(Naming& naming, const File& map);

}  // namespace traceconv::symbols
