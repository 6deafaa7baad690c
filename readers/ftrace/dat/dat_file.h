// The container of trace.dat: what it says about the kernel, and where each CPU's pages lie.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/compression.h"
#include "converter/base/input.h"
#include "converter/ir/losses.h"
#include "readers/common/linux/tracing_data.h"
#include "readers/ftrace/dat/previous_boot.h"
#include "readers/ftrace/dat/time_options.h"

namespace traceconv::ftrace {

// The pages of one CPU in one instance, or the text of a latency tracer.
struct Stream {
  uint64_t offset = 0;
  uint64_t size = 0;  // When compressed, it may leave out the count of chunks.
  uint32_t page_size = 0;
  uint16_t cpu = 0;
  std::optional<Codec> codec{};
  std::string instance{};  // Empty for the top one.
};

struct DatFile {
  TracingData kernel;
  TimeOptions time;
  std::string clock;  // "local", "mono"; empty if unknown.
  std::string hostname;
  std::string architecture;
  PreviousBoot previous_boot;
  uint32_t cpu_count = 0;
  std::vector<Stream> streams;
  std::vector<Stream> texts;
};

// `input` must be seekable.
std::unique_ptr<DatFile> read_dat_file(const Input& input, Losses& losses);

// The rest is shared by the readers of the two versions.

enum class DatOption : uint16_t {
  kDone = 0,
  kDate = 1,
  kBuffer = 3,
  kTraceClock = 4,
  kUname = 5,
  kOffset = 7,
  kCpuCount = 8,
  kTimeShift = 12,
  kTscToNs = 14,
  kHeaderInfo = 16,
  kFtraceEvents = 17,
  kEventFormats = 18,
  kKallsyms = 19,
  kPrintk = 20,
  kCmdlines = 21,
  kBufferText = 22,
  kLastBootInfo = 24,
  kModules = 25,
};

// Up to `size` bytes of the file, kept in `storage`.
ByteCursor read_part(const Input& input, uint64_t offset, uint64_t size, ByteOrder order, Buffer& storage);
// Takes the options that mean the same in both versions, and ignores all others.
void read_plain_option(DatOption id, ByteCursor data, DatFile& file);
void add_stream(Stream stream, uint32_t cpu, Place place, DatFile& file);

// `in` is behind the page size.
void read_version_7(const Input& input, ByteCursor in, DatFile& file, Losses& losses);

}  // namespace traceconv::ftrace
