#include "readers/perfetto/polled_counters.h"

#include "converter/ir/conventions.h"
#include "readers/perfetto/vmstat_names.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::KeyedCount;
using pftrace::SysStats;

// The lines of /proc/meminfo, by key from 1.
constexpr std::string_view kMeminfoNames[] = {
    "MemTotal",     "MemFree",      "MemAvailable",   "Buffers",      "Cached",         "SwapCached",  "Active",
    "Inactive",     "Active(anon)", "Inactive(anon)", "Active(file)", "Inactive(file)", "Unevictable", "Mlocked",
    "SwapTotal",    "SwapFree",     "Dirty",          "Writeback",    "AnonPages",      "Mapped",      "Shmem",
    "Slab",         "SReclaimable", "SUnreclaim",     "KernelStack",  "PageTables",     "CommitLimit", "Committed_AS",
    "VmallocTotal", "VmallocUsed",  "VmallocChunk",   "CmaTotal",     "CmaFree",        "Gpu",         "Zram",
    "Misc",         "ION_heap",     "ION_heap_pool"};

// The fields of CpuTimes, from number 2.
constexpr std::string_view kCpuTimeNames[] = {
    "cpu.times.user_ns",    "cpu.times.user_nice_ns", "cpu.times.system_mode_ns", "cpu.times.idle_ns",
    "cpu.times.io_wait_ns", "cpu.times.irq_ns",       "cpu.times.softirq_ns",     "cpu.times.steal_ns"};

// The fields of ProcessCounters, under the trace processor's names. Those in bytes are recorded in KiB.
constexpr struct {
  uint32_t field;
  std::string_view name;
  std::string_view unit;
} kProcessCounters[] = {
    {2, "mem.virt", "bytes"},
    {3, "mem.rss", "bytes"},
    {4, "mem.rss.anon", "bytes"},
    {5, "mem.rss.file", "bytes"},
    {6, "mem.rss.shmem", "bytes"},
    {7, "mem.swap", "bytes"},
    {8, "mem.locked", "bytes"},
    {9, "mem.rss.watermark", "bytes"},
    {10, "oom_score_adj", ""},
    {13, "chrome.private_footprint", "bytes"},
    {14, "chrome.peak_resident_set", "bytes"},
    {16, "mem.smaps.rss", "bytes"},
    {17, "mem.smaps.pss", "bytes"},
    {18, "mem.smaps.pss.anon", "bytes"},
    {19, "mem.smaps.pss.file", "bytes"},
    {20, "mem.smaps.pss.shmem", "bytes"},
    {21, "runtime.user_ns", "ns"},
    {22, "runtime.kernel_ns", "ns"},
    {23, "mem.smaps.swap.pss", "bytes"},
    {24, "mem.dmabuf_rss", "bytes"},
};

}  // namespace

void PolledCounters::start(const char* source_name, int64_t time_ns) {
  row_ = {.time_ns = time_ns,
          .type = context_.trace.catalog.intern(RecordType{.name = source_name, .source_name = source_name}),
          .kind = Kind::kCounter};
}

void PolledCounters::add(const NamedTrack& track, int64_t value) {
  row_.track = tracks_.named(track);
  row_.value = value;
  context_.trace.add(row_);
}

void PolledCounters::read_system(std::string_view sys_stats, int64_t time_ns) {
  start("sys_stats", time_ns);
  uint32_t next_cpu = 0;
  for (WireReader in(sys_stats); in.more();) read_system_field(in.next(), next_cpu);
}

void PolledCounters::read_system_field(const WireField& field, uint32_t& next_cpu) {
  if (field.number == SysStats::kCpuFrequenciesKhz) {
    return field.each_varint([&](uint64_t khz) {
      add({.name = kCpuFrequencyTrack, .unit = "kHz", .cpu = next_cpu++}, static_cast<int64_t>(khz));
    });
  }
  const Message entry(field.bytes);
  const uint64_t key = entry[KeyedCount::kKey];
  const int64_t value = entry.as_int(KeyedCount::kValue);
  const auto add_numbered = [&](std::string name) { add({.name = name.append(std::to_string(key))}, value); };
  switch (field.number) {
    case SysStats::kMeminfo:
      if (key - 1 >= std::size(kMeminfoNames)) return add_numbered("meminfo ");
      return add({.name = kMeminfoNames[key - 1], .unit = "bytes"}, saturating_mul(value, 1024));
    case SysStats::kVmstat:
      return key - 1 < std::size(kVmstatNames) ? add({.name = kVmstatNames[key - 1]}, value) : add_numbered("vmstat ");
    case SysStats::kIrqs:
      return add_numbered("num_irq ");
    case SysStats::kSoftirqs:
      return add_numbered("num_softirq ");
    case SysStats::kDeviceFrequencies:
      return add({.name = std::string(entry.bytes(pftrace::NamedCount::kName)) + " Frequency"}, value);
    case SysStats::kCpuTimes:
      for (uint32_t i = 0; i < std::size(kCpuTimeNames); ++i) {
        const uint32_t number = pftrace::CpuTimes::kUserNs + i;
        const auto cpu = static_cast<uint32_t>(entry[pftrace::CpuTimes::kCpu]);
        if (entry.has(number)) add({.name = kCpuTimeNames[i], .unit = "ns", .cpu = cpu}, entry.as_int(number));
      }
      return;
    case SysStats::kForks:
      return add({.name = "num_forks"}, field.as_int());
    case SysStats::kIrqTotal:
      return add({.name = "num_irq_total"}, field.as_int());
    case SysStats::kSoftirqTotal:
      return add({.name = "num_softirq_total"}, field.as_int());
    case SysStats::kEndTime:
      return;
    default:
      return context_.lose_numbered(kUnknownField, "SysStats", field.number);
  }
}

void PolledCounters::read_processes(std::string_view process_stats, int64_t time_ns) {
  using pftrace::ProcessCounters;
  start("process_stats", time_ns);
  each_field(process_stats, pftrace::ProcessStats::kProcesses, [&](const WireField& entry) {
    const ProcessId process = context_.trace.threads.process(Message(entry.bytes).as_int32(ProcessCounters::kPid));
    for (WireReader in(entry.bytes); in.more();) {
      const WireField field = in.next();
      const auto* counter = std::find_if(std::begin(kProcessCounters), std::end(kProcessCounters),
                                         [&](const auto& known) { return known.field == field.number; });
      if (counter != std::end(kProcessCounters)) {
        add({.name = counter->name, .unit = counter->unit, .process = process},
            saturating_mul(field.as_int(), counter->unit == "bytes" ? 1024 : 1));
      } else if (field.number != ProcessCounters::kPid && field.number != ProcessCounters::kPeakIsResettable) {
        context_.lose_numbered(kUnknownField, "ProcessStats", field.number);
      }
    }
  });
}

}  // namespace traceconv::perfetto
