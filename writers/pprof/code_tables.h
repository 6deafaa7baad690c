#pragma once

#include "converter/analysis/profile/profile.h"
#include "writers/pprof/encoding.h"

namespace traceconv::pprof_writer {

// Writes a location for each code of the profile, and the functions and mappings that they use.
void write_code_tables(const Workspace& workspace, const Profile& profile, StringTable& strings, Output& output);

}  // namespace traceconv::pprof_writer
