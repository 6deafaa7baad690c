// How each event id of a trace.dat is to be read.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "converter/ir/catalog.h"
#include "readers/common/linux/sched.h"
#include "readers/common/linux/tracing_data.h"
#include "readers/ftrace/dat/kernel_symbols.h"

namespace traceconv::ftrace {

// The comments name the fields in EventClass::first, second and third.
enum class Role : uint8_t {
  kRecord,
  kSwitch,
  kWakeup,
  kNewTask,  // pid, comm, and clone_flags unless it is sched_process_fork
  kRename,   // newcomm
  // From here on, the fields are not just repacked.
  kUnknown,  // It has no format.
  kEventHeader,
  kMarker,       // ip, buf
  kBprint,       // ip, buf, fmt
  kBputs,        // ip, str
  kFunction,     // ip, parent_ip
  kGraphEntry,   // func
  kGraphExit,    // func
  kKernelStack,  // caller, size
  kUserStack,    // caller
};

struct EventClass {
  Role role = Role::kUnknown;
  TypeId type = TypeId::kNone;
  TypeId bare_type = TypeId::kNone;  // Without fields: for markers that become slices, and for misfits.
  const Tracepoint* tracepoint = nullptr;
  std::optional<uint32_t> copied_size;  // Of a kRecord whose fields are only copied.

  uint32_t tid_offset = 4;
  uint32_t event_header_at = 0;
  const TracepointField* tgid = nullptr;  // Some vendors' kernels have it.
  const TracepointField* first = nullptr;
  const TracepointField* second = nullptr;
  const TracepointField* third = nullptr;
  std::vector<const TracepointField*> code_fields;  // `type` ends with the name of the function for each.
  std::optional<SchedSwitchLayout> switch_layout;
  std::optional<SchedWakeupLayout> wakeup_layout;

  bool is_stack() const { return role >= Role::kKernelStack; }
  int32_t tid(std::string_view payload, ByteOrder order) const {
    return tid_offset + size_t{4} <= payload.size() ? load<int32_t>(payload.data() + tid_offset, order) : 0;
  }
};

// Classes are made when first met. Safe on any thread.
class EventClasses {
 public:
  EventClasses(const TracingData& kernel, const KernelSymbols& symbols, Catalog& catalog)
      : kernel_(kernel), symbols_(symbols), catalog_(catalog), by_id_(UINT16_MAX + 1) {}

  const EventClass& of(std::string_view payload, ByteOrder order) {
    const uint16_t id = payload.size() >= sizeof(uint16_t) ? load<uint16_t>(payload.data(), order) : 0;
    const EventClass* known = by_id_[id].load(std::memory_order_acquire);
    return known != nullptr ? *known : add(id);
  }

 private:
  [[gnu::noinline]] const EventClass& add(uint16_t id);
  void describe(const Tracepoint& tracepoint, EventClass& result);
  RecordType type_for(EventClass& event_class) const;

  const TracingData& kernel_;
  const KernelSymbols& symbols_;
  Catalog& catalog_;
  std::vector<std::atomic<const EventClass*>> by_id_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<EventClass>> classes_;
};

}  // namespace traceconv::ftrace
