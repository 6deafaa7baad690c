#include "readers/ftrace/dat/event_classes.h"

#include <array>
#include <string>

#include "readers/common/linux/event_header.h"

namespace traceconv::ftrace {
namespace {

struct SpecialEvent {
  std::string_view system;
  std::string_view name;
  Role role;
  std::array<std::string_view, 3> fields;
};

constexpr SpecialEvent kSpecialEvents[] = {
    {"task", "task_newtask", Role::kNewTask, {"pid", "comm", "clone_flags"}},
    {"sched", "sched_process_fork", Role::kNewTask, {"child_pid", "child_comm"}},
    {"task", "task_rename", Role::kRename, {"newcomm"}},
    {"ftrace", "print", Role::kMarker, {"ip", "buf"}},
    {"ftrace", "bprint", Role::kBprint, {"ip", "buf", "fmt"}},
    {"ftrace", "bputs", Role::kBputs, {"ip", "str"}},
    {"ftrace", "function", Role::kFunction, {"ip", "parent_ip"}},
    {"ftrace", "funcgraph_entry", Role::kGraphEntry, {"func"}},
    {"ftrace", "funcgraph_exit", Role::kGraphExit, {"func"}},
    {"ftrace", "kernel_stack", Role::kKernelStack, {"caller"}},
    {"ftrace", "user_stack", Role::kUserStack, {"caller"}},
};

// An event that lacks a field of its role is a plain record.
Role find_role(const TracepointFormat& format, EventClass& result) {
  if ((result.switch_layout = SchedSwitchLayout::of(format))) return Role::kSwitch;
  if ((result.wakeup_layout = SchedWakeupLayout::of(format))) return Role::kWakeup;
  if (event_header_offset(format)) return Role::kEventHeader;
  for (const SpecialEvent& special : kSpecialEvents) {
    if (special.system != format.system || special.name != format.name) continue;
    const std::array places{&result.first, &result.second, &result.third};
    for (size_t i = 0; i < places.size() && !special.fields[i].empty(); ++i) {
      if ((*places[i] = format.find(special.fields[i])) == nullptr) return Role::kRecord;
    }
    // Kernels before 3.1 do not say how many frames there are.
    if (special.role == Role::kKernelStack) result.second = format.find("size");
    return special.role;
  }
  return Role::kRecord;
}

}  // namespace

const EventClass& EventClasses::add(uint16_t id) {
  const std::lock_guard lock(mutex_);
  if (const EventClass* known = by_id_[id].load(std::memory_order_relaxed)) return *known;
  EventClass& result = *classes_.emplace_back(std::make_unique<EventClass>());
  if (const Tracepoint* tracepoint = kernel_.find(id)) {
    describe(*tracepoint, result);
  } else {
    result.bare_type = catalog_.intern(tracepoint_type("ftrace", "unknown"));
  }
  by_id_[id].store(&result, std::memory_order_release);
  return result;
}

void EventClasses::describe(const Tracepoint& tracepoint, EventClass& result) {
  result.event_header_at = event_header_offset(tracepoint.format()).value_or(0);
  const TracepointFormat& format = tracepoint.format();
  result.tracepoint = &tracepoint;
  result.role = find_role(format, result);
  if (const TracepointField* tid = format.find("common_pid")) result.tid_offset = tid->offset;
  result.tgid = format.find("common_tgid");
  result.bare_type = catalog_.intern(tracepoint_type(format.system, format.name));
  result.type = result.is_stack() ? result.bare_type : catalog_.intern(type_for(result));
  if (result.role == Role::kRecord && result.code_fields.empty()) result.copied_size = tracepoint.copied_size();
}

RecordType EventClasses::type_for(EventClass& event_class) const {
  RecordType type = event_class.tracepoint->record_type();
  if (event_class.role >= Role::kMarker && event_class.role <= Role::kBputs) {
    type.fields = {{"ip", FieldKind::kPointer}, {event_class.second->name, FieldKind::kString}};
    if (event_class.role != Role::kMarker) type.fields.push_back({"ip_symbol", FieldKind::kString});
    return type;
  }
  if (event_class.role == Role::kGraphEntry || event_class.role == Role::kGraphExit) return type;
  for (const TracepointField& field : event_class.tracepoint->format().fields) {
    if (!field.is_code || symbols_.empty()) continue;
    event_class.code_fields.push_back(&field);
    type.fields.push_back({field.name + "_symbol", FieldKind::kString});
  }
  return type;
}

}  // namespace traceconv::ftrace
