// TraceEvent names an address once for a process's whole life, so each frame needs an address of its own there.
// It keeps its real one where it can. A mapping that overlaps an earlier one is moved, and other frames get invented
// ones.
#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <functional>
#include <map>

#include "writers/nettrace/frame_pages.h"
#include "writers/nettrace/processes.h"

namespace traceconv::nettrace_writer {

constexpr LossKind kDeepStack{"nettrace.deep_stack", "dropped the outermost frames of stacks deeper than 8,190"};

class AddressBook {
 public:
  // Invented addresses are this far apart.
  static constexpr uint64_t kStride = 4;

  // The addresses from its key in Ranges up to `end`.
  struct Range {
    uint64_t end;
    uint64_t mapping_id;  // 0 for an address outside any mapping.
  };
  using Ranges = std::map<uint64_t, Range>;
  // The frames that one process has used. One with inlined functions has an invented address for each, innermost first.
  struct Uses {
    std::vector<FrameId> real;
    tsl::robin_map<FrameId, uint64_t, NumberHash> altered;
  };
  // Takes the bookkeeping that must precede the rows at hand.
  using Announce = std::function<void(uint32_t metadata_id, uint32_t thread, std::string_view payload)>;

  AddressBook(const Workspace& workspace, const Processes& processes, const SystemEvents& events, Announce announce);

  // The answer of address_of(), if it was asked lately. Safe on any thread, for frames that prepare() has seen.
  std::optional<uint64_t> recent_address(FrameId frame, SpaceId space) const {
    const Recent& recent = recent_[frame];
    const uint64_t spaces = __atomic_load_n(&recent.spaces, __ATOMIC_ACQUIRE);
    if (static_cast<uint32_t>(spaces) != index_of(space) && spaces >> 32 != index_of(space)) return std::nullopt;
    return recent.address;
  }

  // Prefetching functions are forced inline, because GCC drops calls that it finds to have no effect.
  [[gnu::always_inline]] void prefetch_recent(FrameId frame) const { __builtin_prefetch(&recent_[frame]); }

  // The rest is for the ordered thread.
  void prepare();
  // The two steps towards address_of(). The second reads what the first has fetched.
  [[gnu::always_inline]] void prefetch_frame(FrameId frame) const {
    prefetch_recent(frame);
    __builtin_prefetch(&catalog_[frame]);
  }
  [[gnu::always_inline]] void prefetch_index(FrameId frame, SpaceId space) const {
    if (const AddressSpace* addresses = spaces_.find(space)) addresses->index.prefetch(index_hash(catalog_[frame]));
  }
  uint64_t address_of(FrameId frame, SpaceId space);
  // Frees the index of a process that is unlikely to be asked about again.
  void retire(SpaceId space);
  // The functions that the frame stands for, innermost first; none if it has no name yet.
  std::span<const Line> lines_of(FrameId frame) const { return catalog_[catalog_[frame].symbol()].shown(inlines_); }
  size_t address_count(FrameId frame, uint64_t address) const {
    return is_invented(address) ? invented_count(frame) : 1;
  }

  uint32_t space_limit() const { return spaces_.size(); }
  const Uses& uses(SpaceId space) const { return spaces_.find(space)->uses; }
  const Ranges& ranges(SpaceId space) const { return spaces_.find(space)->ranges; }
  uint64_t any_mapping_id(SpaceId space) const { return spaces_.find(space)->first_mapping_id; }

 private:
  // The first address that a frame got, which never changes, and the last two processes in which it has that address.
  struct Recent {
    uint64_t address;
    uint64_t spaces;
  };
  struct Pool {
    uint64_t next = 0;
    uint64_t end = 0;
  };
  struct AddressSpace {
    Uses uses;
    IndexTable index;  // Of frame ids, by their real address.
    bool is_retired = false;
    Ranges ranges;
    std::map<MappingId, std::optional<uint64_t>> shifts;  // Nothing if there was no room.
    std::map<ModuleId, Pool> pools;
    uint64_t first_mapping_id = 0;
    uint64_t next_free = 0;
  };

  static uint64_t index_hash(const Frame& frame) { return hash_pair(frame.address, index_of(frame.mapping)); }
  static bool is_invented(uint64_t address);
  size_t invented_count(FrameId frame) const { return std::clamp<size_t>(lines_of(frame).size(), 1, kMaxFrames); }
  uint64_t find_or_add(FrameId id, SpaceId space);
  void rebuild_index(AddressSpace& addresses);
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

  FramePages<Recent> recent_;
  uint32_t frame_limit_ = 0;
  IdMap<SpaceId, AddressSpace> spaces_;
  IdMap<ModuleId, uint64_t> metadata_ids_;
  uint64_t mapping_count_ = 0;
  uint64_t metadata_count_ = 0;
};

}  // namespace traceconv::nettrace_writer
