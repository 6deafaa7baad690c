#pragma once

#include <tsl/robin_map.h>

#include <mutex>
#include <span>

#include "converter/base/hash.h"
#include "readers/nettrace/lists_by_id.h"
#include "readers/nettrace/threads.h"

namespace traceconv::nettrace {

// Finds the stacks in `block.bytes`. If it throws InputError, the block has those before the damage.
void index_stacks(Place place, ListBlock& block);

// Counts the addresses that neither a method nor a mapping holds. Safe on any thread.
class UnknownAddresses {
 public:
  void add(FrameId frame);
  uint64_t count() const { return count_; }  // When all rows are decoded.

 private:
  std::mutex mutex_;
  std::vector<bool> is_counted_;  // By frame.
  uint64_t count_ = 0;
};

// Turns the addresses of stacks into frames when a row uses them. Each worker has its own.
class Stacks {
 public:
  Stacks(const Workspace& workspace, const FileHeader& header, UnknownAddresses& unknown);

  // Call it for each block. `lists` must last while find() is called.
  void start(const ListsById& lists);

  // Valid until the next call. Nothing if the id is unknown.
  std::optional<std::span<const FrameId>> find(const Row& row, const Threads::Binding& thread, int64_t time_ns) {
    const auto found = stacks_.find(row.stack_id);
    if (found == stacks_.end() || found->second.program != thread.program || !found->second.validity.covers(time_ns))
      return resolve(row, thread, time_ns);
    return std::span<const FrameId>(frames_).subspan(found->second.start, found->second.depth);
  }

 private:
  struct Stack {
    size_t start;  // In `frames_`.
    uint32_t depth;
    uint32_t program;
    Validity validity{};
  };
  struct Key {
    uint64_t address;
    uint32_t program;
    bool is_return;
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const { return hash_pair(key.address, key.program); }
  };
  struct Resolved {
    FrameId frame = FrameId::kNone;
    uint32_t validity = 0;  // An index into `validities_`.
  };

  void forget_stacks();
  std::optional<std::span<const FrameId>> resolve(const Row& row, const Threads::Binding& thread, int64_t time_ns);
  MappingId in_assembly(const Program& program, std::string_view file_name, MappingId mapping);
  FrameId look_up(const Program& program, const Key& key, int64_t time_ns, Validity& validity);

  Catalog& catalog_;
  const FileHeader& header_;
  UnknownAddresses& unknown_;
  const size_t cache_limit_;
  const ListsById* lists_ = nullptr;
  ListsById::Range recent_;
  tsl::robin_map<uint32_t, Stack, NumberHash> stacks_;
  std::vector<FrameId> frames_;
  tsl::robin_map<Key, Resolved, KeyHash> cache_;
  std::vector<Validity> validities_{Validity()};
};

}  // namespace traceconv::nettrace
