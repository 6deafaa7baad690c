// TraceEvent names an address once for a process's whole life, so each frame needs an address of its own there.
// It keeps its real one where it can. A mapping that overlaps an earlier one is moved, and other frames get invented
// ones.
#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <map>

#include "converter/base/block_store.h"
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
  using Ranges = PagedMap<uint64_t, Range>;
  // Frames that lack their real address. One with inlined functions has an invented one for each, innermost first.
  using Altered = tsl::robin_map<FrameId, uint64_t, NumberHash>;
  // Takes the bookkeeping that must precede the rows at hand.
  using Announce = std::function<void(uint32_t metadata_id, uint32_t thread, std::string_view payload)>;

  AddressBook(const Workspace& workspace, const Processes& processes, const SystemEvents& events, Announce announce);

  // The answers that address_of() has given lately, for workers.
  std::shared_ptr<const RecentAddresses> recent();

  [[gnu::always_inline]] void prefetch(const UsedFrame& used) const {
    recent_->prefetch(used.id, used.space);
    if (const AddressSpace* addresses = spaces_.find(used.space)) addresses->index.prefetch(index_hash(used.frame));
  }
  uint64_t address_of(const UsedFrame& used);
  // Puts away the frames of a process that is unlikely to be asked about again.
  void retire(SpaceId space);
  // Frees what only address_of() needs.
  void finish();
  // The functions that the frame stands for, innermost first; none if it has no name yet.
  std::span<const Line> lines_of(const Frame& frame) const { return catalog_[frame.symbol()].shown(inlines_); }
  std::span<const Line> lines_of(FrameId frame) const { return lines_of(catalog_[frame]); }
  size_t address_count(FrameId frame, uint64_t address) const {
    return is_invented(address) ? invented_count(frame) : 1;
  }

  static bool is_invented(uint64_t address);

  const Processes::Space& process(SpaceId space) const { return processes_[space]; }
  uint32_t space_limit() const { return spaces_.size(); }
  // The frames that a process has used, with their real address or without. The first may point into `scratch`.
  std::string_view real_frames(SpaceId space, Buffer& scratch) const;
  template <typename Visit>
  void for_each_altered_frame(SpaceId space, Visit visit) const {
    const AddressSpace& addresses = *spaces_.find(space);
    for (const auto& [frame, address] : addresses.altered) visit(frame, address);
    for (const auto& [frame, address] : addresses.retired.altered) visit(frame, address);
    const auto visit_names = [&](const auto& words) {
      for (const auto& [word, bits] : words) {
        for (uint64_t left = bits; left != 0; left &= left - 1) {
          const uint32_t number = word * kNamesInWord + std::countr_zero(left);
          visit(names_[number], address_of_name(number));
        }
      }
    };
    visit_names(addresses.names);
    visit_names(addresses.retired.names);
  }
  void list_ranges(SpaceId space, std::vector<std::pair<uint64_t, Range>>& to) const;
  size_t frame_count(SpaceId space) const { return spaces_.find(space)->frame_count; }
  uint64_t any_mapping_id(SpaceId space) const { return spaces_.find(space)->first_mapping_id; }

 private:
  // A frame that is only a name has one number, and so one address, in all processes. Those that a process has used
  // are bits, by their number divided by this: the ranks of a merge use the same thousands of names.
  static constexpr uint32_t kNamesInWord = 64;
  using UsedNames = tsl::robin_map<uint32_t, uint64_t, NumberHash>;

  struct Pool {
    uint64_t next = 0;
    uint64_t end = 0;
  };
  struct KnownShift {
    MappingId mapping = MappingId::kNone;
    SpaceId space = SpaceId::kNone;
    std::optional<uint64_t> shift;
  };
  // The tables of a retired process, as plain lists.
  struct Retired {
    PagedVector<std::pair<FrameId, uint64_t>> altered;
    PagedVector<std::pair<uint32_t, uint64_t>> names;
    PagedVector<std::pair<uint64_t, Range>> ranges;
    PagedVector<std::pair<MappingId, std::optional<uint64_t>>> shifts;
  };
  struct AddressSpace {
    Buffer real;  // Frame ids.
    Altered altered;
    UsedNames names;
    IndexTable index;                  // Of frame ids, by their real address.
    std::optional<size_t> retired_as;  // The block of `retired_` that has taken the place of `real` and `index`.
    Retired retired;
    Ranges ranges;
    PagedMap<MappingId, std::optional<uint64_t>> shifts;  // Nothing if there was no room.
    PagedMap<ModuleId, Pool> pools;
    size_t frame_count = 0;
    uint64_t first_mapping_id = 0;
    uint64_t next_free = 0;
  };

  static uint64_t index_hash(const Frame& frame) { return hash_pair(frame.address, index_of(frame.mapping)); }
  size_t invented_count(FrameId frame) const { return std::clamp<size_t>(lines_of(frame).size(), 1, kMaxFrames); }
  uint64_t find_or_add(const UsedFrame& used);
  static uint64_t address_of_name(uint32_t number);
  uint64_t add_name(FrameId id, SpaceId space);
  void revive(SpaceId space);
  std::optional<uint64_t> real_address(const Frame& frame, SpaceId space);
  std::optional<uint64_t> shift_of(MappingId id, SpaceId space);
  std::optional<uint64_t> find_or_add_shift(MappingId id, SpaceId space);
  uint64_t invent_address(FrameId frame, SpaceId space);
  Pool& pool_of(ModuleId module, SpaceId space, uint64_t size);
  void add_mapping(SpaceId space, const Mapping& written, wire::Addressing addressing, uint64_t shift);
  uint64_t metadata_id_of(const Mapping& mapping, uint32_t thread);

  const Catalog& catalog_;
  const Processes& processes_;
  const SystemEvents& events_;
  Announce announce_;
  bool inlines_;
  MemoryCharge charge_;

  std::shared_ptr<RecentAddresses> recent_ = std::make_shared<RecentAddresses>(1 << 10);
  std::array<KnownShift, 256> recent_shifts_;  // By mapping.
  size_t live_frames_ = 0;                     // Added up over the processes that are not retired.
  std::vector<FrameId> names_;
  IdMap<FrameId, uint32_t> name_numbers_;  // Plus 1.
  BlockStore retired_;
  IdMap<SpaceId, AddressSpace, /*kPaged=*/true> spaces_;
  std::map<std::pair<ModuleId, uint64_t>, uint64_t> metadata_ids_;  // By file offset.
  uint64_t mapping_count_ = 0;
  uint64_t metadata_count_ = 0;
};

}  // namespace traceconv::nettrace_writer
