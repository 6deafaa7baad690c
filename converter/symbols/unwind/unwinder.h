// Turns a thread's registers and a copy of its stack into the addresses of its callers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "converter/base/byte_cursor.h"
#include "converter/ir/catalog.h"
#include "converter/symbols/binaries.h"

namespace traceconv::symbols {

enum class Architecture : uint8_t { kX86_64, kArm64 };  // 64-bit and little-endian processes only.

struct UserState {
  Architecture architecture = Architecture::kX86_64;
  uint64_t register_mask = 0;     // perf's sample_regs_user.
  ArrayView<uint64_t> registers;  // One for each bit of the mask, lowest first.
  std::string_view stack;         // The valid bytes, from the stack pointer up.
};

struct UnwoundFrame {
  uint64_t address = 0;
  MappingId mapping = MappingId::kNone;
  bool is_return = false;  // False for the leaf, and for code that a signal interrupted.
};

enum class UnwindStop : uint8_t {
  kComplete,        // The thread's first function was reached.
  kStackCopyEnded,  // The callers lie beyond the copied bytes.
  kNoRegisters,     // The sample lacks a register that is needed.
  kNoMapping,       // No mapping holds the last address.
  kNoBinary,        // The last frame's file is missing, damaged or does not match.
  kNoRule,          // The last frame has neither unwind information nor a frame pointer.
  kBadFrame,        // The rule led to nonsense.
  kTooDeep,
};

// A phrase for the report: "the stack copy ended".
std::string_view describe(UnwindStop stop);

// One per worker thread and conversion: it caches rules by mapping and address, and takes no lock on a hit.
class Unwinder {
 public:
  // Gives the mapping that holds an address in the sampled process at the time of the sample, or kNone.
  // Anonymous code must have a mapping too: it is unwound by frame pointer.
  using FindMapping = std::function<MappingId(uint64_t address)>;

  Unwinder(Binaries& binaries, const Catalog& catalog);
  ~Unwinder();

  // Replaces `frames`, leaf first. The leaf is there unless the program counter is missing.
  UnwindStop unwind(const UserState& state, const FindMapping& find_mapping, std::vector<UnwoundFrame>& frames);

 private:
  class Rules;
  std::unique_ptr<Rules> rules_;
};

}  // namespace traceconv::symbols
