// NAME.ni.r2rmap: the methods that were precompiled (ReadyToRun) into a .NET assembly, which is a PE file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "converter/ir/workspace.h"
#include "converter/symbols/finder.h"

namespace traceconv::symbols {

struct PrecompiledMethod {
  uint64_t file_offset = 0;
  uint64_t size = 0;
  std::string name;  // As parse_precompiled_method() gives it.
};

bool is_assembly_path(std::string_view path);

// Nothing unless both the assembly and a map with its signature are found. A map that is refused is counted as a loss.
std::vector<PrecompiledMethod> load_r2rmap(const Workspace& workspace, Finder& finder, const Module& assembly);

}  // namespace traceconv::symbols
