#include "readers/ctf/facts.h"

#include "converter/base/text/text.h"
#include "readers/ctf/stream_cursor.h"

namespace traceconv::ctf {

uint16_t cpu_of(const Meaning& meaning, const char* fields, uint16_t packet_cpu) {
  const auto cpu = static_cast<uint64_t>(meaning.cpu.number(fields, packet_cpu));
  return cpu < kMaxCpus ? static_cast<uint16_t>(cpu) : packet_cpu;
}

void Facts::add_task(const TaskFields& task, int64_t pid, const char* fields, int64_t time_ns) {
  constexpr size_t kLongestName = 255;
  pid = task.pid.number(fields, pid);
  const int64_t tid = task.tid.number(fields, pid);
  if (tid == kUnknownId) return;
  if (pid != kUnknownId) count(pids.add(tid, pid, time_ns));
  if (const std::string_view name = task.name.bytes(fields); !name.empty())
    count(names.add(tid, cut_utf8(name, kLongestName), time_ns), kLongestName / 4);
}

void Facts::add_first_switch(uint16_t cpu, std::pair<int64_t, int64_t> time_and_tid) {
  auto& first = first_switches.try_emplace(cpu, time_and_tid).first->second;
  first = std::min(first, time_and_tid);
}

void Facts::add(const Meaning& meaning, const char* fields, int64_t time_ns, uint16_t cpu) {
  add_task(meaning.own, meaning.pid, fields, time_ns);
  if (meaning.kind == Meaning::kPlain) return;
  add_task(meaning.subject, kUnknownId, fields, time_ns);
  const ProcessAddress at{meaning.own.pid.number(fields, meaning.pid),
                          static_cast<uint64_t>(meaning.address.number(fields))};
  const std::string_view text = meaning.text.bytes(fields);
  switch (meaning.kind) {
    case Meaning::kSwitch:
      add_task(meaning.next, kUnknownId, fields, time_ns);
      add_first_switch(cpu_of(meaning, fields, cpu), {time_ns, meaning.subject.tid.number(fields)});
      [[fallthrough]];
    case Meaning::kSwitchIn:
      has_switches = true;
      break;
    case Meaning::kBirth:
      count(births.emplace(meaning.subject.tid.number(fields), time_ns).second);
      break;
    case Meaning::kFunctionEntry:
      count(functions.insert(at).second);
      break;
    case Meaning::kBinary: {
      const Binary binary{std::string(text), static_cast<uint64_t>(meaning.size.number(fields)),
                          meaning.is_relocated.number(fields, 1) != 0};
      count(binaries.emplace(at, binary).second, text.size());
      break;
    }
    case Meaning::kBuildId:
      count(build_ids.emplace(at, text).second, text.size());
      break;
    case Meaning::kProgramName:
      if (at.pid != kUnknownId && !text.empty()) count(names.add(at.pid, text, time_ns), text.size());
      break;
    default:
      break;
  }
}

void Facts::add(const Facts& other) {
  for (const auto& [key, time_ns] : other.pids.all) count(pids.add(key.first, key.second, time_ns));
  for (const auto& [key, time_ns] : other.names.all)
    count(names.add(key.first, key.second, time_ns), key.second.size());
  for (const auto& birth : other.births) count(births.insert(birth).second);
  for (const auto& [cpu, first] : other.first_switches) add_first_switch(cpu, first);
  for (const auto& binary : other.binaries) count(binaries.insert(binary).second, binary.second.path.size());
  for (const auto& build_id : other.build_ids) count(build_ids.insert(build_id).second, build_id.second.size());
  for (const ProcessAddress& function : other.functions) count(functions.insert(function).second);
  has_switches |= other.has_switches;
}

}  // namespace traceconv::ctf
