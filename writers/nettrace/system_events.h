// The metadata of the bookkeeping events.
#pragma once

#include "writers/nettrace/metadata.h"

namespace traceconv::nettrace_writer {

// Metadata ids. A single Universal.System event costs a trace of the .NET runtime its own views in PerfView, so in the
// runtime's form there are none, and a rundown names the code.
struct SystemEvents {
  SystemEvents(MetadataTable& table, bool in_runtime_form);

  bool is_runtime_form;
  uint32_t thread_name;

  // In the universal form.
  uint32_t existing_process = 0;
  uint32_t process_create = 0;
  uint32_t process_exit = 0;
  uint32_t mapping = 0;
  uint32_t symbol = 0;
  uint32_t mapping_metadata = 0;
  uint32_t thread_reuse = 0;

  // In the runtime's form.
  uint32_t method = 0;
  uint32_t module = 0;
};

}  // namespace traceconv::nettrace_writer
