#include "readers/perf/task_log.h"

#include "converter/base/text/text.h"

namespace traceconv::perf {
namespace {

using Action = TaskRecord::Action;

uint64_t end_of_range(uint64_t start, uint64_t size) { return start + std::min(size, UINT64_MAX - start); }

void parse_ids(ByteCursor& in, TaskRecord& record) {
  record.pid = in.read<int32_t>("pid");
  record.tid = in.read<int32_t>("tid");
}

void parse_fork_or_exit(RecordHeader header, ByteCursor in, TaskRecord& record) {
  record.action = header.type == Record::kFork ? Action::kFork : Action::kExit;
  record.pid = in.read<int32_t>("pid");
  record.parent_pid = in.read<int32_t>("parent pid");
  record.tid = in.read<int32_t>("tid");
  record.parent_tid = in.read<int32_t>("parent tid");
  const bool has_time = record.time != 0 || (!in.empty() && in.read<uint64_t>("time") != 0);
  record.is_made_up = (header.misc & kMiscMadeUpFork) != 0 || !has_time;
}

bool parse_namespaces(ByteCursor in, TaskRecord& record) {
  constexpr uint64_t kPidNamespaceIndex = 3;
  record.action = Action::kPidNamespace;
  parse_ids(in, record);
  if (in.read<uint64_t>("number of namespaces") <= kPidNamespaceIndex) return false;
  in.skip(kPidNamespaceIndex * 16 + 8, "namespaces");
  record.inode = in.read<uint64_t>("inode of the pid namespace");
  return true;
}

}  // namespace

void TaskLog::add(RecordHeader header, ByteCursor in, const Origin& origin, Moment position, bool keep_data_maps) {
  TaskRecord record{.action = Action::kMap, .time = origin.time, .position = position};
  switch (header.type) {
    case Record::kFork:
    case Record::kExit:
      parse_fork_or_exit(header, in, record);
      break;
    case Record::kComm:
      record.action = (header.misc & kMiscExec) != 0 ? Action::kExec : Action::kRename;
      parse_ids(in, record);
      record.text = texts.add(until_nul(in.rest())).index;
      break;
    case Record::kKsymbol:
      if (!parse_kernel_symbol(in, record)) return;
      break;
    case Record::kNamespaces:
      if (!parse_namespaces(in, record)) return;
      break;
    default:
      if ((header.misc & kMiscDataMap) != 0 && !keep_data_maps) return;
      if (!parse_map(header, in, record)) return;
  }
  records.push_back(record);
  charge_.set(texts.memory());
}

bool TaskLog::parse_map(RecordHeader header, ByteCursor in, TaskRecord& record) {
  const CpuMode mode = cpu_mode_of(header.misc);
  if (mode == CpuMode::kGuestKernel || mode == CpuMode::kGuestUser) return false;
  parse_ids(in, record);
  if (mode == CpuMode::kKernel || record.pid == kNoId) record.action = Action::kKernelMap;
  record.start = in.read<uint64_t>("start of mapping");
  record.end = end_of_range(record.start, in.read<uint64_t>("size of mapping"));
  record.file_offset = in.read<uint64_t>("file offset");
  if (header.type == Record::kMmap2) {
    ByteCursor identity = in.take(24, "identity of the mapped file");
    if ((header.misc & kMiscMapHasBuildId) != 0) {
      record.build_id = texts.add(identity.rest().substr(4, static_cast<uint8_t>(identity.rest()[0]))).index;
    } else {
      identity.skip(8, "device");
      record.inode = identity.read<uint64_t>("inode");
      record.inode_generation = identity.read<uint64_t>("inode generation");
    }
    in.skip(8, "protection and flags");
  }
  record.text = texts.add(until_nul(in.rest())).index;
  // When kernel addresses are hidden from perf, it gives the kernel no place.
  if (record.end == 0 && is_kernel_image(until_nul(in.rest()))) record.end = UINT64_MAX;
  return record.start < record.end;
}

// A removal is left out: whatever runs at those addresses next has a record of its own.
bool TaskLog::parse_kernel_symbol(ByteCursor in, TaskRecord& record) {
  constexpr uint16_t kUnregister = 1;
  record.action = Action::kKernelSymbol;
  record.start = in.read<uint64_t>("symbol address");
  record.end = end_of_range(record.start, in.read<uint32_t>("symbol size"));
  in.skip(2, "symbol type");
  if ((in.read<uint16_t>("symbol flags") & kUnregister) != 0) return false;
  record.text = texts.add(until_nul(in.rest())).index;
  return record.start < record.end;
}

void TaskLog::add(const Sightings& seen, const ScheduledTasks& tasks) {
  for (const auto& [key, sighting] : seen) sightings[ids_in(key)].add(sighting);
  for (const auto& [tid, task] : tasks) {
    ScheduledTask& known = scheduled[tid];
    known.name = task.name;
    known.has_other_ids = known.has_other_ids || task.has_other_ids;
    if (task.sampled_as) known.sampled_as = task.sampled_as;
  }
}

}  // namespace traceconv::perf
