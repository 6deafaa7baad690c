#pragma once

#include <vector>

#include "converter/analysis/profile/profile.h"
#include "writers/pprof/columns.h"
#include "writers/pprof/encoding.h"

namespace traceconv::pprof_writer {

// Writes a sample for each row of the profile. A location's id is the number of its code.
void write_samples(const Workspace& workspace, const Profile& profile, const std::vector<Column>& columns,
                   StringTable& strings, Output& output);

}  // namespace traceconv::pprof_writer
