// The first pass over a chunk. It finds the records, and what must be known before any event is decoded.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "converter/ir/workspace.h"
#include "readers/jfr/meaning.h"
#include "readers/jfr/metadata.h"

namespace traceconv::jfr {

// Whole records, which one job decodes.
struct Block {
  Extent records;
  int64_t first_ns = kInt64Max;
};

struct Jvm {
  int64_t pid = 0;
  std::string command_line;
};

struct ChunkSurvey {
  ChunkHeader header;
  Extent metadata;
  std::optional<InputError> fault;  // Why there is no metadata, without which nothing can be read.
  std::vector<Extent> checkpoints;
  std::vector<Block> blocks;            // By first_ns.
  std::vector<uint32_t> event_classes;  // Those that have events.
  std::vector<std::pair<const Meaning*, std::string>> sample_classes;
  Sampling sampling;
  std::optional<Jvm> jvm;
  int64_t pid = 0;  // The reader sets it, as not every chunk has a `jvm`.
};

// Fills in the rest from the header. Safe on any thread.
void survey_chunk(const Input& input, const Workspace& workspace, MetadataCache& cache, ChunkSurvey& survey);

}  // namespace traceconv::jfr
