#include "converter/analysis/kernel/kernel_records.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/hash.h"
#include "converter/ir/attributes.h"

namespace traceconv {

std::string interrupt_lane_name(bool is_soft, uint16_t cpu) {
  return fmt::format("{} Cpu {}", is_soft ? "SoftIrq" : "Irq", cpu);
}

std::string irq_slice_name(std::string_view handler) { return fmt::format("IRQ ({})", handler); }

std::string_view softirq_slice_name(uint64_t vector) {
  static constexpr std::string_view kNames[] = {"HI",           "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                                "BLOCK_IOPOLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
  return vector < std::size(kNames) ? kNames[vector] : std::string_view();
}

KernelRecord KernelRecords::classify(const RecordType& type) {
  using Family = KernelRecord::Family;
  std::string_view name = type.name;
  const auto take_prefix = [&name](std::string_view prefix) {
    const bool has_it = name.starts_with(prefix);
    if (has_it) name.remove_prefix(prefix.size());
    return has_it;
  };
  name.remove_prefix(name.find(':') + 1);  // The system, if there is one.
  if (name == "sys_enter" || name == "sys_exit")
    return {type.fields.empty() ? Family::kNone : Family::kNumberedCall, name == "sys_enter"};
  if (name == "exit_syscall") return {Family::kOldLttngCall, false};
  take_prefix("compat_");
  if (take_prefix("sys_enter_") || take_prefix("syscall_entry_"))
    return {Family::kNamedCall, true, syscall_of_function(name)};
  if (take_prefix("sys_exit_") || take_prefix("syscall_exit_"))
    return {Family::kNamedCall, false, syscall_of_function(name)};
  if (take_prefix("sys_")) return {Family::kOldLttngCall, true, syscall_of_function(name)};

  const bool is_entry = name.ends_with("_entry");
  if (!is_entry && !name.ends_with("_exit")) return {};
  name = name.substr(0, name.rfind('_'));
  if (name == "irq_handler") return {Family::kHandler, is_entry};
  if (name == "softirq" || name == "irq_softirq") return {Family::kSoftirq, is_entry};
  take_prefix("x86_irq_vectors_");
  constexpr std::string_view kVectors[] = {"local_timer", "reschedule", "call_function", "call_function_single",
                                           "irq_work"};
  return std::ranges::count(kVectors, name) != 0 ? KernelRecord{Family::kVector, is_entry, name} : KernelRecord();
}

std::optional<uint64_t> KernelRecords::call_of(const Event& event, const KernelRecord& record) {
  using Family = KernelRecord::Family;
  if (record.family == Family::kNamedCall || record.family == Family::kVector) return hash_bytes(record.name);
  if (record.family == Family::kOldLttngCall) return std::nullopt;
  const std::optional<int64_t> found = number(event, record.family == Family::kNumberedCall ? "id"
                                                     : record.family == Family::kHandler    ? "irq"
                                                                                            : "vec");
  // The exit of rt_sigreturn has the number -1.
  return found.value_or(-1) >= 0 ? std::optional<uint64_t>(found) : std::nullopt;
}

std::string_view KernelRecords::slice_name(const Event& entry, const KernelRecord& record) {
  using Family = KernelRecord::Family;
  switch (record.family) {
    case Family::kNumberedCall: {
      const std::optional<int64_t> id = number(entry, "id");
      if (!id) return "syscall";
      if (!abi_) abi_ = syscall_abi_of(catalog_.info.attributes);
      const std::string_view name = syscall_name(*abi_, *id);
      return !name.empty() ? name : std::string_view(name_ = fmt::format("syscall {}", *id));
    }
    case Family::kHandler: {
      const std::optional<Value> name = find_attribute(fields_as_args(entry), AttributeKind::kArg, "name");
      return name && name->kind == ValueKind::kString ? std::string_view(name_ = irq_slice_name(name->bytes)) : "IRQ";
    }
    case Family::kVector:
      return name_ = irq_slice_name(record.name);
    case Family::kSoftirq: {
      const std::string_view name = softirq_slice_name(number(entry, "vec").value_or(-1));
      return name.empty() ? "softirq" : name;
    }
    default:
      return record.name;
  }
}

std::optional<int64_t> KernelRecords::number(const Event& event, std::string_view field) {
  const std::vector<Field>& fields = catalog_[event.type].fields;
  if (!fields.empty() && fields[0].kind == FieldKind::kInt64 && fields[0].name == field) [[likely]]
    return load<int64_t>(event.fields().data());
  const std::optional<Value> value = find_attribute(fields_as_args(event), AttributeKind::kArg, field);
  if (!value || (value->kind != ValueKind::kInt && value->kind != ValueKind::kUint)) return std::nullopt;
  return value->as_int();
}

std::string_view KernelRecords::fields_as_args(const Event& event) {
  args_.clear();
  if (event.fields_size != 0) append_fields_as_args(catalog_[event.type].fields, event.fields(), args_);
  args_.append(event.attributes());
  return args_.view();
}

}  // namespace traceconv
