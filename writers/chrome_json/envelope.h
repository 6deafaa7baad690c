// The end of the file: metadata events, and the keys beside `traceEvents`.
#pragma once

#include "writers/chrome_json/seats.h"

namespace traceconv::chrome_json_writer {

// `rows` counts the events that were not derived. If those are all of a JSON input's, its metadata is kept whole.
void write_metadata_events(const Catalog& catalog, const Seats& seats, uint64_t rows, Pages& pages);

// Closes `traceEvents` and the file.
void write_file_keys(const Catalog& catalog, const Pages& pages, bool has_sample_slices, Output& output);

}  // namespace traceconv::chrome_json_writer
