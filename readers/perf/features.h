// Metadata: the feature sections of a file, and the records that stand for them in a pipe. All throw InputError.
#pragma once

#include "readers/perf/recording.h"

namespace traceconv::perf {

bool is_useful(Feature feature);
void read_feature(Feature feature, ByteCursor in, Recording& recording);

// These take a record without its header.
void read_attr_record(ByteCursor in, Recording& recording);
void read_build_id(uint16_t misc, ByteCursor in, Recording& recording);
void read_event_type(ByteCursor in, Recording& recording);
void read_event_update(ByteCursor in, Recording& recording);
void read_event_ids(ByteCursor in, Recording& recording);
void read_time_conversion(ByteCursor in, Recording& recording);

}  // namespace traceconv::perf
