// The end of the file: metadata events, and the keys beside `traceEvents`.
#pragma once

#include "writers/chrome_json/seats.h"

namespace traceconv::chrome_json_writer {

// `rows` counts the events that were not derived. If those are all of a JSON input's, its metadata is kept whole.
void write_metadata_events(const Catalog& catalog, const Seats& seats, uint64_t rows, Pages& pages);

// Closes `traceEvents` and the file. `base_ns` is the time that was written as 0.
void append_file_keys(const Catalog& catalog, int64_t base_ns, bool has_sample_slices, Buffer& to);

}  // namespace traceconv::chrome_json_writer
