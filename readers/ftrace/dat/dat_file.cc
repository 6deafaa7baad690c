#include "readers/ftrace/dat/dat_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/text/text.h"
#include "converter/ir/limits.h"
#include "readers/common/linux/scan.h"
#include "readers/ftrace/loss_kinds.h"
#include "readers/ftrace/rows.h"

namespace traceconv::ftrace {
namespace {

constexpr size_t kTagSize = 10;
constexpr size_t kCpuEntrySize = 16;
constexpr size_t kMaxStreams = 4 * kMaxCpus;

// `text` is tracefs's trace_clock: "local [mono] boot".
std::string chosen_clock(std::string_view text) {
  std::string_view chosen = scan::after(text, "[");
  return std::string(scan::take_until(chosen, ']'));
}

std::string_view read_tag(ByteCursor& in) { return trim(until_nul(in.bytes(kTagSize, "section tag"))); }

void read_cpu_table(ByteCursor& in, uint32_t cpus, std::string_view instance, DatFile& file) {
  for (uint32_t cpu = 0; cpu < cpus; ++cpu) {
    const Place place = in.place();
    Stream stream{.page_size = file.kernel.page_size, .instance = std::string(instance)};
    stream.offset = in.read<uint64_t>("offset of a CPU's data");
    stream.size = in.read<uint64_t>("size of a CPU's data");
    add_stream(std::move(stream), cpu, place, file);
  }
}

void read_instance(const Input& input, ByteCursor option, uint32_t cpus, DatFile& file) {
  const auto offset = option.read<uint64_t>("offset of an instance");
  const std::string_view name = option.c_string("name of an instance");
  Buffer storage;
  ByteCursor in = read_part(input, offset, kTagSize + kCpuEntrySize * cpus, option.order(), storage);
  if (read_tag(in) != "flyrecord") in.fail("an instance has no table of CPUs");
  read_cpu_table(in, cpus, name, file);
}

void read_version_6(const Input& input, ByteCursor in, DatFile& file, Losses& losses) {
  file.kernel.read(in);
  const auto cpus = in.read<uint32_t>("number of CPUs");
  if (cpus > kMaxCpus) in.fail(fmt::format("{} CPUs are more than the limit of {}", cpus, kMaxCpus));
  file.cpu_count = cpus;

  std::vector<ByteCursor> instances;
  bool clock_follows = false;
  std::string_view tag = read_tag(in);
  for (; tag == "options"; tag = read_tag(in)) {
    for (DatOption id{}; (id = in.read<DatOption>("option id")) != DatOption::kDone;) {
      const ByteCursor data = in.take(in.read<uint32_t>("option size"), "option");
      if (id == DatOption::kBuffer && instances.size() < kMaxStreams / (cpus + 1)) instances.push_back(data);
      clock_follows |= id == DatOption::kTraceClock;
      read_plain_option(id, data, file);
    }
  }
  if (tag == "latency") {
    file.texts.push_back({.offset = in.place().offset, .size = input.size() - in.place().offset});
    return;
  }
  if (tag != "flyrecord") in.fail("neither flyrecord nor latency data follows the header");
  read_cpu_table(in, cpus, "", file);
  if (clock_follows && file.clock.empty() && in.remaining() >= 8) {
    const auto size = in.read<uint64_t>("size of the clock list");
    file.clock = chosen_clock(in.rest().substr(0, std::min<uint64_t>(size, 1024)));
  }
  for (const ByteCursor& option : instances) {
    try {
      read_instance(input, option, cpus, file);
    } catch (const InputError& error) {
      losses.add(kDamagedBlock, input.place(error.offset()), 1, error.cause());
    }
  }
}

// Nothing says how long the header is, so this tries ever longer starts of the file.
std::unique_ptr<DatFile> read_growing_version_6(const Input& input, Losses& losses) {
  Buffer start;
  for (size_t size = 1 << 20;; size *= 2) {
    input.read_at(start.size(), start, size - start.size());
    try {
      auto file = std::make_unique<DatFile>();
      read_version_6(input, {start.view(), input.place(0)}, *file, losses);
      return file;
    } catch (const InputError&) {
      if (size >= input.size() || size >= kMaxRecordSize) throw;
    }
  }
}

}  // namespace

ByteCursor read_part(const Input& input, uint64_t offset, uint64_t size, ByteOrder order, Buffer& storage) {
  storage.clear();
  if (offset < input.size()) input.read_at(offset, storage, std::min(size, input.size() - offset));
  return {storage.view(), input.place(offset), order};
}

void read_plain_option(DatOption id, ByteCursor data, DatFile& file) {
  if (id == DatOption::kDate) file.time.read_date(data);
  if (id == DatOption::kOffset) file.time.read_offset(data);
  if (id == DatOption::kTscToNs) file.time.read_tsc(data);
  if (id == DatOption::kTimeShift) file.time.read_guest_shift(data);
  if (id == DatOption::kTraceClock) file.clock = chosen_clock(data.rest());
  if (id == DatOption::kLastBootInfo) file.previous_boot.read_info(data.rest());
  if (id == DatOption::kCpuCount) {
    file.cpu_count = std::clamp(data.read<uint32_t>("number of CPUs"), file.cpu_count, kMaxCpus);
  }
  if (id == DatOption::kUname) {
    std::string_view rest = scan::after(until_nul(data.rest()), " ");  // "Linux HOST RELEASE MACHINE"
    file.hostname = repair_utf8(scan::take_until(rest, ' '));
    file.architecture = repair_utf8(scan::after(trim(rest), " "));
  }
}

void add_stream(Stream stream, uint32_t cpu, Place place, DatFile& file) {
  constexpr uint32_t kSmallestPage = 64;
  constexpr uint32_t kLargestPage = 1 << 20;
  if (stream.size == 0) return;
  if (cpu >= kMaxCpus) throw InputError(place, fmt::format("CPU {} is beyond the limit of {}", cpu, kMaxCpus));
  if (file.streams.size() == kMaxStreams) throw InputError(place, "there are too many per-CPU buffers");
  if (stream.page_size < kSmallestPage || stream.page_size > kLargestPage) {
    throw InputError(place, fmt::format("a page cannot have {} bytes", stream.page_size));
  }
  stream.cpu = static_cast<uint16_t>(cpu);
  stream.instance = repair_utf8(std::string_view(stream.instance).substr(0, 255));
  file.cpu_count = std::max(file.cpu_count, cpu + 1);
  file.streams.push_back(std::move(stream));
}

std::unique_ptr<DatFile> read_dat_file(const Input& input, Losses& losses) {
  auto file = std::make_unique<DatFile>();
  ByteCursor in(input.head(), input.place(0));
  file->kernel.read_start(in);
  if (file->kernel.version == "6") return read_growing_version_6(input, losses);
  if (file->kernel.version != "7") {
    throw InputError(input.place(kTracingMagic.size()),
                     fmt::format("trace.dat version \"{}\" is not supported; 6 and 7 are",
                                 printable(file->kernel.version.substr(0, 20))));
  }
  read_version_7(input, in, *file, losses);
  return file;
}

}  // namespace traceconv::ftrace
