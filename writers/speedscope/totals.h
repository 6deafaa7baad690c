// What has no order in the viewer is added up by track and stack: a profile's columns, records, waits, async slices.
#pragma once

#include <span>

#include "converter/analysis/profile/profile.h"
#include "writers/speedscope/document.h"

namespace traceconv::speedscope_writer {

// What is written of one series of a Profile.
struct ShownSeries {
  bool is_shown = false;
  bool is_best = false;
  Measure measure = Measure::kWeight;
};

void write_totals(const Workspace& workspace, const Profile& profile, std::span<const ShownSeries> shown,
                  Document& document);

}  // namespace traceconv::speedscope_writer
