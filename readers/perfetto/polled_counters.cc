#include "readers/perfetto/polled_counters.h"

#include <fmt/format.h>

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

// The files of /proc/pressure, by key from 1.
constexpr std::string_view kPressureNames[] = {"psi.cpu.some", "psi.cpu.full", "psi.io.some",
                                               "psi.io.full",  "psi.mem.some", "psi.mem.full"};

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

void PolledCounters::add_real(const NamedTrack& track, double value) {
  context_.trace.add({row_.time_ns, std::bit_cast<uint64_t>(value), row_.type, tracks_.named(track), Event::kNoCpu,
                      Kind::kCounter, Event::kValueIsDouble});
}

void PolledCounters::read_system(std::string_view sys_stats, int64_t time_ns) {
  start("sys_stats", time_ns);
  next_cpu_ = next_gpu_ = 0;
  for (WireReader in(sys_stats); in.more();) read_system_field(in.next());
}

void PolledCounters::read_system_field(const WireField& field) {
  if (field.number == SysStats::kCpuFrequenciesKhz) {
    return field.each_varint([&](uint64_t khz) {
      add({.name = kCpuFrequencyTrack, .unit = "kHz", .cpu = next_cpu_++}, static_cast<int64_t>(khz));
    });
  }
  if (field.number == SysStats::kGpuFrequenciesMhz) {
    return field.each_varint([&](uint64_t mhz) {
      const uint32_t gpu = next_gpu_++;
      add({.name = gpu == 0 ? "gpufreq" : fmt::format("gpufreq {}", gpu), .unit = "kHz"},
          saturating_mul(static_cast<int64_t>(mhz), 1000));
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
    case SysStats::kFreeBlocks:
      return read_free_blocks(entry);
    case SysStats::kDisks:
      return read_disk(entry);
    case SysStats::kPressureNs:
      if (key - 1 >= std::size(kPressureNames)) return add_numbered("psi ");
      return add({.name = kPressureNames[key - 1], .unit = "ns"}, value);
    case SysStats::kThermalZones:
      return add({.name = entry.bytes(pftrace::ThermalZone::kType), .unit = "C"},
                 entry.as_int(pftrace::ThermalZone::kCelsius));
    case SysStats::kIdleTimes:
      return entry.each_message(pftrace::IdleTimes::kStatesUs, [&](const Message& state) {
        add({.name =
                 fmt::format("cpuidle{}.{}", entry[pftrace::IdleTimes::kCpu], state.bytes(pftrace::NamedCount::kName)),
             .unit = "us"},
            state.as_int(pftrace::NamedCount::kValue));
      });
    case SysStats::kSlabs:
      return add(
          {.name = fmt::format("mem.slab.{}", entry.bytes(pftrace::Slab::kName)), .unit = "bytes"},
          saturating_mul(saturating_mul(entry.as_int(pftrace::Slab::kPagesEach), entry.as_int(pftrace::Slab::kCount)),
                         page_size_));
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

void PolledCounters::read_free_blocks(const Message& zone) {
  using pftrace::FreeBlocks;
  int64_t block_size = page_size_;
  zone.each(FreeBlocks::kCounts, [&](const WireField& field) {
    field.each_varint([&](uint64_t count) {
      if (block_size == kInt64Max) throw MalformedMessage("a zone's free blocks are larger than any memory");
      add({.name = fmt::format("mem.buddyinfo[{}][{}][{} kB]", zone.bytes(FreeBlocks::kNode),
                               zone.bytes(FreeBlocks::kZone), block_size / 1024)},
          static_cast<int64_t>(count));
      block_size = saturating_mul(block_size, 2);
    });
  });
}

// The counters are of the time since the last reading. A throughput is over the time for which the disk was busy.
void PolledCounters::read_disk(const Message& disk) {
  using pftrace::DiskTotals;
  constexpr double kSectorsPerMb = 2048;
  constexpr std::pair<std::string_view, uint32_t> kTransfers[] = {{"read", DiskTotals::kReadSectors},
                                                                  {"write", DiskTotals::kWriteSectors},
                                                                  {"discard", DiskTotals::kDiscardSectors}};
  const std::string_view name = disk.bytes(DiskTotals::kName);
  const auto [totals, is_first] = disk_totals_.try_emplace(hash_bytes(name));
  std::array<double, DiskTotals::kFlushMs + 1> growth{};
  for (uint32_t i = DiskTotals::kReadSectors; i < growth.size(); ++i)
    growth[i] = static_cast<double>(saturating_sub(disk.as_int(i), std::exchange(totals.value()[i], disk.as_int(i))));
  if (is_first) return charge_.add(3 * sizeof growth);
  for (const auto& [what, sectors] : kTransfers) {
    const double mb = growth[sectors] / kSectorsPerMb;
    const double ms = growth[sectors + 1];
    add_real({.name = fmt::format("diskstat.[{}].{}_amount", name, what), .unit = "MB"}, mb);
    add_real({.name = fmt::format("diskstat.[{}].{}_throughput", name, what), .unit = "MB/s"},
             ms != 0 ? mb * 1000 / ms : 0);
  }
  add_real({.name = fmt::format("diskstat.[{}].flush_amount", name), .unit = "count"}, growth[DiskTotals::kFlushes]);
  add_real({.name = fmt::format("diskstat.[{}].flush_time", name), .unit = "ms"}, growth[DiskTotals::kFlushMs]);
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
