#pragma once

#include <tsl/robin_map.h>

#include <span>

#include "converter/base/hash.h"
#include "converter/ir/catalog.h"

namespace traceconv::perfetto_writer {

// The callstacks, frames and mappings that one sequence has interned.
class StackTable {
 public:
  StackTable(const Catalog& catalog, bool with_debug_info) : catalog_(&catalog), with_debug_info_(with_debug_info) {}

  // Returns the stack's iid, and appends what is new to `interned`, as fields of an InternedData.
  uint64_t intern(std::span<const FrameId> stack, Buffer& interned);

  size_t size() const { return stacks_.size() + frames_.size(); }
  void clear();

 private:
  template <typename Key, typename Value = uint32_t>
  using Map = tsl::robin_map<Key, Value, NumberHash>;
  // A frame with inlined functions takes an iid for each, outermost first.
  struct FrameIids {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  FrameIids define_frame(const Frame& frame, Buffer& interned);
  uint32_t mapping_iid(MappingId id, Buffer& interned);
  uint32_t text_iid(Map<StringId>& known, uint32_t field, StringId text, Buffer& interned);

  const Catalog* catalog_;
  bool with_debug_info_;
  Map<uint64_t> stacks_;  // By a hash of the frames' iids.
  Map<FrameId, FrameIids> frames_;
  Map<MappingId> mappings_;
  Map<StringId> functions_;
  Map<StringId> files_;
  uint32_t frame_count_ = 0;
  uint32_t path_count_ = 0;
  uint32_t build_id_count_ = 0;
  Buffer frame_iids_;
};

}  // namespace traceconv::perfetto_writer
