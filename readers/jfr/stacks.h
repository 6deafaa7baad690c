#pragma once

#include <tsl/robin_map.h>

#include <span>
#include <vector>

#include "converter/ir/catalog.h"
#include "readers/jfr/names.h"

namespace traceconv::jfr {

// One thread's view of one chunk's stacks. Each is decoded when it is first used.
class Stacks {
 public:
  struct Stack {
    std::span<const FrameId> frames;  // Valid until the next find().
    bool is_truncated = false;
  };

  Stacks(const Metadata& metadata, const Pools& pools, const Names& names, Catalog& catalog);

  Stack find(uint64_t key);
  // A frame that is named after a value, such as an allocated class. kNone if there is none.
  FrameId frame_for(const Class& type, uint64_t key);

 private:
  struct Known {
    uint32_t begin = 0;
    uint32_t size = 0;
    bool is_truncated = false;
  };
  struct Method {
    Line line;
    MappingId mapping = MappingId::kNone;
  };
  struct Site {
    uint64_t method = 0;
    uint32_t line = 0;
    FrameId frame = FrameId::kNone;
  };

  Known decode(uint32_t entry);
  void read_frames(const Member& frames, ByteCursor& in);
  FrameId intern_site(const Class& method_class, uint64_t method, uint32_t line);
  Method intern_method(const Class& type, uint64_t key);

  const Metadata& metadata_;
  const Pools& pools_;
  const Names& names_;
  Catalog& catalog_;
  Buffer scratch_;
  std::vector<FrameId> frames_;
  tsl::robin_map<uint64_t, Known, NumberHash> known_;
  std::vector<Site> sites_;  // A cache, by hash.
  tsl::robin_map<uint64_t, Method, NumberHash> methods_;
  tsl::robin_map<uint32_t, FrameId, NumberHash> value_frames_;
};

}  // namespace traceconv::jfr
