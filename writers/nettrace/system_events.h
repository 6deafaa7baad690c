// The metadata of the bookkeeping events.
#pragma once

#include "writers/nettrace/metadata.h"

namespace traceconv::nettrace_writer {

// Metadata ids.
struct SystemEvents {
  explicit SystemEvents(MetadataTable& table);

  uint32_t existing_process;
  uint32_t process_create;
  uint32_t process_exit;
  uint32_t mapping;
  uint32_t symbol;
  uint32_t mapping_metadata;
  uint32_t thread_name;
  uint32_t thread_reuse;
};

}  // namespace traceconv::nettrace_writer
