// The description of a kernel's tracepoints with which trace.dat starts, and which perf.data embeds.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "converter/base/byte_cursor.h"
#include "readers/common/linux/printk_strings.h"
#include "readers/common/linux/tracepoint.h"

namespace traceconv {

constexpr std::string_view kTracingMagic = "\x17\x08\x44tracing";

class TracingData {
 public:
  TracingData();
  ~TracingData();

  // Reads a whole header of perf.data or of trace.dat version 6, and leaves `in` behind it, in the header's byte order.
  // Nothing keeps pointing into `in`. Throws InputError, after which the formats read so far can still be used.
  void read(ByteCursor& in);

  // Its parts, in order. Version 7 of trace.dat keeps them in sections.
  void read_start(ByteCursor& in);
  void read_page_layout(ByteCursor& in);
  void read_ftrace_formats(ByteCursor& in);
  void read_event_formats(ByteCursor& in);
  void read_kallsyms(ByteCursor& in);
  void read_printk_strings(ByteCursor& in);
  void read_task_names(ByteCursor& in);

  // Null if there is no such format, or if it makes no sense. A format is parsed when first asked for, and lives as
  // long as this does. Safe on any thread; each takes a lock, so hot loops keep the result.
  const Tracepoint* find(uint64_t id) const;
  const Tracepoint* find(std::string_view system, std::string_view name) const;

  std::string version;  // "0.6" in perf.data; "6" or "7" in trace.dat.
  KernelAbi abi;
  uint32_t page_size = 0;
  std::string kallsyms;    // As in /proc/kallsyms.
  std::string task_names;  // Lines of "TID NAME".
  PrintkStrings strings;

 private:
  struct Formats;
  void read_formats(ByteCursor& in, std::string_view system);

  std::unique_ptr<Formats> formats_;
};

}  // namespace traceconv
