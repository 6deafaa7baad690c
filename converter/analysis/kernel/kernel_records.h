// Which records are the entries and exits of system calls and interrupts, and what their slices are called.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "converter/analysis/kernel/syscall_names.h"
#include "converter/ir/catalog.h"
#include "converter/ir/event.h"

namespace traceconv {

// The kProperty of a lane that a stage or a writer has added to the catalog. Another writer may know it only by its
// use.
constexpr std::string_view kMadeWhileWriting = "made_while_writing";

// What a record type is.
struct KernelRecord {
  // An exit belongs to an entry of its own family. A trace may have each call in two of them.
  enum class Family : uint8_t { kNone, kNumberedCall, kNamedCall, kOldLttngCall, kHandler, kVector, kSoftirq };
  static constexpr size_t kFamilies = static_cast<size_t>(Family::kSoftirq) + 1;

  Family family = Family::kNone;
  bool is_entry = false;
  std::string_view name{};  // Unless a field has it.

  bool is_call() const { return family <= Family::kOldLttngCall; }
};

// The names that Perfetto's trace processor gives.
std::string interrupt_lane_name(bool is_soft, uint16_t cpu);
std::string irq_slice_name(std::string_view handler);
std::string_view softirq_slice_name(uint64_t vector);  // Empty if unknown.

class KernelRecords {
 public:
  explicit KernelRecords(const Catalog& catalog) : catalog_(catalog) {}

  // Valid until the next call.
  const KernelRecord& of(TypeId type) {
    std::optional<KernelRecord>& known = types_[type];
    if (!known) [[unlikely]]
      known = classify(catalog_[type]);
    return *known;
  }

  // Equal for an entry and its exit. Nothing for a record that does not say which call it is of.
  std::optional<uint64_t> call_of(const Event& event, const KernelRecord& record);
  // Valid until the next call.
  std::string_view slice_name(const Event& entry, const KernelRecord& record);
  static KernelRecord classify(const RecordType& type);

 private:
  std::optional<int64_t> number(const Event& event, std::string_view field);
  std::string_view fields_as_args(const Event& event);

  const Catalog& catalog_;
  IdMap<TypeId, std::optional<KernelRecord>> types_;
  std::optional<SyscallAbi> abi_;
  Buffer args_;
  std::string name_;
};

}  // namespace traceconv
