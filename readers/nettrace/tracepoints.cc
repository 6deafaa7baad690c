#include "readers/nettrace/tracepoints.h"

#include "converter/base/text/text.h"

namespace traceconv::nettrace {
namespace {

constexpr size_t kCommonFields = 4;
constexpr size_t kCommonSize = 8;
constexpr uint16_t kCommSize = 16;

// Whether the kernel's common fields are followed by one of that name.
bool follows_common_fields(const EventMetadata& metadata, std::string_view name) {
  return metadata.fields.size() > kCommonFields && metadata.fields[kCommonFields].name == name;
}

void declare_task(std::vector<WireField>& fields, const std::string& prefix) {
  using wire::TypeCode;
  fields.push_back({.name = prefix + "comm",
                    .type = TypeCode::kFixedArray,
                    .count = kCommSize,
                    .children = {{.type = TypeCode::kUtf8Unit}}});
  fields.push_back({prefix + "pid", TypeCode::kInt32});
  fields.push_back({prefix + "prio", TypeCode::kInt32});
}

SchedTask read_sched_task(ByteCursor& in) {
  SchedTask task;
  task.name = until_nul(in.bytes(kCommSize, "comm"));
  task.tid = in.read<int32_t>("pid");
  task.priority = sched_priority(in.read<int32_t>("prio"));
  return task;
}

}  // namespace

SchedEvent sched_event_of(const EventMetadata& metadata) {
  if (metadata.provider != "sched") return SchedEvent::kNone;
  if (metadata.name == "sched_switch" && follows_common_fields(metadata, "prev_comm")) return SchedEvent::kSwitch;
  const bool is_wakeup = is_wakeup_name(metadata.name) && follows_common_fields(metadata, "comm");
  return is_wakeup ? SchedEvent::kWakeup : SchedEvent::kNone;
}

void repair_tracepoint(const EventMetadata& metadata, std::vector<WireField>& fields) {
  using wire::TypeCode;
  if (const SchedEvent event = sched_event_of(metadata); event == SchedEvent::kSwitch) {
    fields.resize(kCommonFields);
    declare_task(fields, "prev_");
    fields.push_back({"prev_state", TypeCode::kInt64});
    declare_task(fields, "next_");
  } else if (event == SchedEvent::kWakeup) {
    fields.resize(kCommonFields);
    declare_task(fields, "");
    fields.push_back({"target_cpu", TypeCode::kInt32});
  } else if (metadata.provider == "syscalls" && follows_common_fields(metadata, "__syscall_nr")) {
    // Each argument takes an aligned word, whatever its C type.
    const auto arguments = fields.insert(fields.begin() + kCommonFields + 1, {"padding", TypeCode::kUint32}) + 1;
    for (auto field = arguments; field != fields.end(); ++field) {
      const bool is_signed = field->type == TypeCode::kInt32 || field->type == TypeCode::kInt64;
      *field = {field->name, is_signed ? TypeCode::kInt64 : TypeCode::kUint64};
    }
  }
}

std::optional<SchedSwitch> read_sched_switch(std::string_view& payload) {
  constexpr size_t kSize = 64;
  if (payload.size() != kSize && payload.size() != kSize + sizeof(uint32_t)) return std::nullopt;
  payload = payload.substr(0, kSize);
  ByteCursor in(payload.substr(kCommonSize), {});
  SchedSwitch change;
  change.prev = read_sched_task(in);
  change.prev_state = TaskStates()(in.read<uint64_t>("prev_state"));
  change.next = read_sched_task(in);
  return change;
}

std::optional<SchedWakeup> read_sched_wakeup(std::string_view payload) {
  constexpr size_t kSize = 36;
  if (payload.size() != kSize) return std::nullopt;
  ByteCursor in(payload.substr(kCommonSize), {});
  SchedWakeup wakeup;
  wakeup.woken = read_sched_task(in);
  wakeup.target_cpu = static_cast<uint16_t>(in.read<int32_t>("target_cpu"));
  return wakeup;
}

}  // namespace traceconv::nettrace
