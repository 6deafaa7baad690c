// A chunk that is ready for its events to be decoded, on any number of threads.
#pragma once

#include <memory>
#include <vector>

#include "converter/ir/workspace.h"
#include "readers/jfr/frame_names.h"
#include "readers/jfr/survey.h"

namespace traceconv::jfr {

// What becomes of the members of one class of event.
struct Layout {
  enum class Use : uint8_t { kSkip, kSkipNumber, kField, kDuration, kThread, kStack };
  static constexpr uint8_t kNoOperand = UINT8_MAX;

  struct Step {
    const Member* member;
    Use use;
    uint8_t operand = kNoOperand;
  };

  const Meaning* meaning = nullptr;  // Null if the class cannot be decoded.
  std::vector<Step> steps;           // After the time, which always comes first.
  const Class* subject = nullptr;    // Of the operand Meaning::kSubject, if that is a key.
  TypeId type = TypeId::kNone;
  // For the further rows, where the class has them.
  TypeId wall_type = TypeId::kNone;
  TypeId lock_type = TypeId::kNone;
  TypeId wait_type = TypeId::kNone;
  TypeId counter_type = TypeId::kNone;  // Counters repeat fields, and are left out with them.
  bool waits_have_fields = false;
};

class OpenChunk {
 public:
  OpenChunk(const Input& input, const Workspace& workspace, const ChunkSurvey& chunk, MetadataCache& cache,
            FrameNames& frame_names, const Families& families, bool wants_fields);

  const ChunkSurvey& survey;
  const std::shared_ptr<const Metadata> metadata;
  Pools pools;
  const Names names;
  std::vector<Layout> layouts;  // By the index of the class.
};

}  // namespace traceconv::jfr
