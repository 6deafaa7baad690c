#pragma once

#include <tsl/robin_map.h>

#include <span>

#include "converter/base/hash.h"
#include "readers/nettrace/survey.h"

namespace traceconv::nettrace {

// The stacks that are known until the next sequence point. Their addresses become frames when a row uses them.
class Stacks {
 public:
  Stacks(const Workspace& workspace, const FileHeader& header, const Survey& survey);

  void add_block(ByteCursor block);
  void forget();

  // Valid until the next add_block(). Nothing if the id is unknown.
  std::optional<std::span<const FrameId>> find(uint32_t id, uint32_t program, int64_t time_ns) {
    const auto found = stacks_.find(id);
    if (found == stacks_.end()) return std::nullopt;
    Stack& stack = found.value();
    if (stack.program != program || !stack.validity.covers(time_ns)) resolve(stack, program, time_ns);
    return std::span<const FrameId>(frames_).subspan(stack.start, stack.depth);
  }

  // About how many addresses neither a method nor a mapping holds.
  uint64_t unknown_addresses() const { return unknown_addresses_; }

 private:
  struct Stack {
    size_t start;  // In `addresses_` and `frames_`.
    uint32_t depth;
    uint32_t program = UINT32_MAX;  // For which `frames_` holds it.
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

  void resolve(Stack& stack, uint32_t program, int64_t time_ns);
  MappingId in_assembly(const Program& program, std::string_view file_name, MappingId mapping);
  FrameId look_up(const Key& key, int64_t time_ns, Validity& validity);

  Catalog& catalog_;
  const FileHeader& header_;
  const Survey& survey_;
  MemoryCharge charge_;
  tsl::robin_map<uint32_t, Stack, NumberHash> stacks_;
  std::vector<uint64_t> addresses_;
  std::vector<FrameId> frames_;
  tsl::robin_map<Key, Resolved, KeyHash> cache_;
  std::vector<Validity> validities_{Validity()};
  uint64_t unknown_addresses_ = 0;
};

}  // namespace traceconv::nettrace
