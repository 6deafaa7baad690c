#include "readers/ctf/meaning.h"

#include <set>
#include <string>

#include "converter/ir/conventions.h"
#include "readers/common/linux/scan.h"
#include "readers/common/linux/tracepoint.h"

namespace traceconv::ctf {
namespace {

// Finds fields by name and kind in one part of an event.
class FieldFinder {
 public:
  FieldFinder(const std::vector<Field>& fields, size_t first, size_t end) : fields_(fields), first_(first), end_(end) {}

  PackedField any(std::string_view name) const {
    for (size_t index = first_; index < end_; ++index) {
      if (fields_[index].name == name) return {fields_, index};
    }
    return {};
  }
  PackedField number(std::string_view name) const { return any(name).is_number() ? any(name) : PackedField(); }
  PackedField text(std::string_view name) const { return any(name).is_text() ? any(name) : PackedField(); }
  PackedField array(std::string_view name, size_t item_size) const {
    return any(name).is_array(item_size) ? any(name) : PackedField();
  }

  // The kernel's tracepoints say `pid` for a thread. LTTng says `tid`, and `pid` for its process.
  TaskFields task(const std::string& prefix) const {
    TaskFields task{number(prefix + "tid"), number(prefix + "pid"), text(prefix + "comm"), number(prefix + "prio")};
    if (!task.tid) std::swap(task.tid, task.pid);
    return task;
  }

 private:
  const std::vector<Field>& fields_;
  size_t first_;
  size_t end_;
};

std::string_view without_provider(std::string_view name) { return name.substr(name.find(':') + 1); }

void interpret_kernel(const Plan& plan, const FieldFinder& payload, Meaning& meaning) {
  const std::string_view name = without_provider(meaning.event->name);
  Meaning::Kind kind = Meaning::kPlain;
  if (name == kSwitchEvent) {
    meaning.subject = payload.task("prev_");
    meaning.next = payload.task("next_");
    meaning.state = payload.number("prev_state");
    if (meaning.next.tid && meaning.state) kind = Meaning::kSwitch;
    const std::string_view release = plan.setting("kernel_release");
    meaning.states = TaskStates::from_kernel_release(release.empty() ? plan.setting("release") : release);
  } else if (is_wakeup_name(name)) {
    meaning.subject = payload.task("");
    meaning.target_cpu = payload.number("target_cpu");
    kind = Meaning::kWakeup;
  } else if (name == "sched_process_fork") {
    meaning.subject = payload.task("child_");
    kind = Meaning::kBirth;
  } else if (name == "lttng_statedump_process_state" || name == "perf_comm" || name == "sched_process_exit") {
    meaning.subject = payload.task("");
    if (!meaning.subject.name) meaning.subject.name = payload.text("name");
    kind = Meaning::kTaskState;
  }
  if (meaning.subject.tid) meaning.kind = kind;
}

// LTTng takes 100 off the priorities of a switch, and since 2.8 off those of a wakeup.
int lttng_priority_base(const Plan& plan, Meaning::Kind kind) {
  const bool is_old = plan.setting("tracer_major") == "2" && scan::number<int>(plan.setting("tracer_minor")) < 8;
  return kind == Meaning::kWakeup && is_old ? 0 : 100;
}

void interpret_perf(const FieldFinder& payload, Meaning& meaning) {
  meaning.own = {payload.number("perf_tid"), payload.number("perf_pid")};
  meaning.cpu = payload.number("perf_cpu");
  meaning.callchain = payload.array("perf_callchain", sizeof(uint64_t));
  if (const PackedField tid = payload.number("common_pid")) {
    meaning.own.tid = tid;  // perf_tid is -1 while a thread exits.
  } else if ((meaning.address = payload.number("perf_ip"))) {
    meaning.kind = Meaning::kSample;
    meaning.period = payload.number("perf_period");
  }
}

void interpret_user_space(const FieldFinder& payload, Meaning& meaning) {
  const std::string_view name = meaning.event->name;
  if (name.starts_with("lttng_ust_cyg_profile")) {
    meaning.address = payload.number("addr");
    if (name.ends_with(":func_entry") && meaning.address) meaning.kind = Meaning::kFunctionEntry;
    if (name.ends_with(":func_exit")) meaning.kind = Meaning::kFunctionExit;
  } else if (name == "lttng_ust_statedump:bin_info" || name == "lttng_ust_lib:load") {
    meaning.kind = Meaning::kBinary;
    meaning.address = payload.number("baddr");
    meaning.size = payload.number("memsz");
    meaning.text = payload.text("path");
    meaning.is_relocated = payload.number("is_pic");
  } else if (name == "lttng_ust_statedump:build_id" || name == "lttng_ust_lib:build_id") {
    meaning.kind = Meaning::kBuildId;
    meaning.address = payload.number("baddr");
    meaning.text = payload.array("build_id", 1);
  } else if (name == "lttng_ust_statedump:procname") {
    meaning.kind = Meaning::kProgramName;
    meaning.text = payload.text("procname");
  }
}

// Zephyr's metadata does not name its producer.
void interpret_zephyr(const FieldFinder& payload, Meaning& meaning) {
  const std::string_view name = meaning.event->name;
  if (name == "isr_enter") meaning.kind = Meaning::kHandlerEntry;
  if (name == "isr_exit" || name == "isr_exit_to_scheduler") meaning.kind = Meaning::kHandlerExit;
  const PackedField thread = payload.number("thread_id");
  if (!thread) return;
  if (name.starts_with("thread_")) {
    meaning.subject = {.tid = thread, .name = payload.text("name")};
    meaning.kind = name == "thread_switched_in" ? Meaning::kSwitchIn : Meaning::kTaskState;
  } else if (const PackedField callee = payload.number("callee")) {
    meaning.own = {.tid = thread, .name = payload.text("thread_name")};
    meaning.cpu = payload.number("cpu");
    meaning.address = callee;
    if (name.starts_with("func_entry")) meaning.kind = Meaning::kFunctionEntry;
    if (name.starts_with("func_exit")) meaning.kind = Meaning::kFunctionExit;
    if (name == "sched_switched_in") {
      meaning.subject = meaning.own;
      meaning.kind = Meaning::kSwitchIn;
    }
  }
}

Meaning meaning_of(const Plan& plan, const EventPlan& event) {
  const FieldFinder context(event.fields, 0, event.first_of_payload);
  const FieldFinder payload(event.fields, event.first_of_payload, event.fields.size());
  const std::string_view tracer = plan.setting("tracer_name");
  Meaning meaning{.event = &event};
  if (tracer == "perf") {
    interpret_kernel(plan, payload, meaning);
    interpret_perf(payload, meaning);
  } else if (plan.setting("domain") == "kernel") {
    meaning.own = {context.number("tid"), context.number("pid"), context.text("procname")};
    interpret_kernel(plan, payload, meaning);
    meaning.priority_base = lttng_priority_base(plan, meaning.kind);
  } else if (plan.setting("domain") == "ust") {
    meaning.own = {context.number("vtid"), context.number("vpid"), context.text("procname")};
    meaning.pid = scan::number<int64_t>(plan.setting("vpid")).value_or(kUnknownId);
    interpret_user_space(payload, meaning);
  } else {
    meaning.is_linux = false;
    if (tracer == "dpdk") meaning.stream_name = context.text("name");
    if (tracer.empty()) interpret_zephyr(payload, meaning);
  }
  return meaning;
}

}  // namespace

RecordType Meaning::record_type() const {
  const std::string_view name = without_provider(event->name);
  const bool is_split = kind != kSample && name.size() + 1 < event->name.size() && !name.empty();
  RecordType type =
      is_split ? tracepoint_type(event->name.substr(0, event->name.find(':')), name) : tracepoint_type("", event->name);
  type.fields = event->fields;
  std::set<std::string_view> later;
  for (size_t index = type.fields.size(); index-- > 0;) {
    if (!later.insert(event->fields[index].name).second) type.fields[index].name.insert(0, "context.");
  }
  if (kind == kSample) {
    const bool is_clock = type.name.starts_with("cpu-clock") || type.name.starts_with("task-clock");
    type.metric = is_clock && period ? Metric{MetricKind::kDuration, "cpu", "nanoseconds"}
                                     : Metric{MetricKind::kCount, type.name, "count"};
  }
  return type;
}

std::vector<Meaning> interpret(const Plan& plan) {
  std::vector<Meaning> meanings;
  meanings.reserve(plan.events.size());
  for (const EventPlan& event : plan.events) meanings.push_back(meaning_of(plan, event));
  return meanings;
}

}  // namespace traceconv::ctf
