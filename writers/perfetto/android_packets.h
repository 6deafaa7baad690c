// The packets that fill the viewer's tables of Android's log, uids and packages.
#pragma once

#include "writers/perfetto/descriptors.h"

namespace traceconv::perfetto_writer {

// The type of the log's entries. kNone if there are none, or if they cannot be written: their times are wall times.
TypeId android_log_type(const Catalog& catalog);
void write_android_log(const Catalog& catalog, const Event& entry, const Seat& thread, int64_t time_ns,
                       Buffer& packets);

// Nothing, unless the process has a uid. `title` is the name that it is written with.
void write_owner(const Process& process, int32_t pid, std::string_view title, int64_t time_ns, Buffer& packets);

}  // namespace traceconv::perfetto_writer
