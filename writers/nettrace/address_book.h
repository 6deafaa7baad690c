// TraceEvent names an address once for a process's whole life, so each frame needs an address of its own there.
// It keeps its real one where it can. A mapping that overlaps an earlier one is moved, and other frames get invented
// ones.
#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include "writers/nettrace/processes.h"

namespace traceconv::nettrace_writer {

constexpr LossKind kDeepStack{"nettrace.deep_stack", "dropped the outermost frames of stacks deeper than 8,190"};

class AddressBook {
 public:
  // Invented addresses are this far apart.
  static constexpr uint64_t kStride = 4;

  // A frame in a process. One with inlined functions has an invented address for each, innermost first.
  struct Use {
    uint64_t address = 0;
    FrameId frame = FrameId::kNone;
    SpaceId space = SpaceId::kNone;
  };
  // The addresses from its key in Ranges up to `end`.
  struct Range {
    uint64_t end;
    uint64_t mapping_id;  // 0 for an address outside any mapping.
  };
  using Ranges = std::map<uint64_t, Range>;
  // Takes the bookkeeping that must precede the rows at hand.
  using Announce = std::function<void(uint32_t metadata_id, uint32_t thread, std::string_view payload)>;

  AddressBook(const Workspace& workspace, const Processes& processes, const SystemEvents& events, Announce announce);

  // Safe on any thread, for frames that were in the catalog at the last prepare(). The use may be of any process.
  const Use* recent_use(FrameId frame) const {
    return &uses_[__atomic_load_n(&recent_[index_of(frame)], __ATOMIC_ACQUIRE)];
  }

  // The rest is for the ordered thread.
  void prepare();
  const Use& use_of(FrameId frame, SpaceId space);
  // The functions that the frame stands for, innermost first; none if it has no name yet.
  std::span<const Line> lines_of(FrameId frame) const { return catalog_[catalog_[frame].symbol()].shown(inlines_); }
  size_t address_count(const Use& use) const { return is_invented(use.address) ? invented_count(use.frame) : 1; }

  // Ends the lookups, and frees their memory.
  void seal();
  const StableVector<Use>& uses() const { return uses_; }  // From 1.
  const Ranges& ranges(SpaceId space) const { return spaces_.find(space)->ranges; }
  uint64_t any_mapping_id(SpaceId space) const { return spaces_.find(space)->first_mapping_id; }

 private:
  struct Pool {
    uint64_t next = 0;
    uint64_t end = 0;
  };
  struct AddressSpace {
    Ranges ranges;
    std::map<MappingId, std::optional<uint64_t>> shifts;  // Nothing if there was no room.
    std::map<ModuleId, Pool> pools;
    uint64_t first_mapping_id = 0;
    uint64_t next_free = 0;
  };

  static bool is_invented(uint64_t address);
  size_t invented_count(FrameId frame) const { return std::clamp<size_t>(lines_of(frame).size(), 1, kMaxFrames); }
  std::optional<uint64_t> real_address(const Frame& frame, SpaceId space);
  std::optional<uint64_t> shift_of(MappingId id, SpaceId space);
  uint64_t invent_address(FrameId frame, SpaceId space);
  Pool& pool_of(ModuleId module, SpaceId space, uint64_t size);
  void add_mapping(SpaceId space, const Mapping& written, wire::Addressing addressing, uint64_t shift);
  uint64_t metadata_id_of(ModuleId module, uint32_t thread);

  const Catalog& catalog_;
  const Processes& processes_;
  const SystemEvents& events_;
  Announce announce_;
  bool inlines_;
  MemoryCharge charge_;

  StableVector<Use> uses_;
  StableVector<uint32_t> recent_;  // By frame: an index into `uses_`.
  IndexTable index_;               // Of `uses_`.
  IdMap<SpaceId, AddressSpace> spaces_;
  IdMap<ModuleId, uint64_t> metadata_ids_;
  uint64_t mapping_count_ = 0;
  uint64_t metadata_count_ = 0;
  uint64_t range_count_ = 0;
};

}  // namespace traceconv::nettrace_writer
