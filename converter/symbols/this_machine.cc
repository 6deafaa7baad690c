#include "converter/symbols/this_machine.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include <algorithm>
#include <chrono>

#include "converter/base/errors.h"

namespace traceconv::symbols {
namespace {

std::string running_build_id() {
  const std::optional<File> notes = File::open_regular("/sys/kernel/notes");
  return notes ? build_id_in_notes(notes->read_rest(size_t{1} << 16).value_or(""), ByteOrder::kLittle) : "";
}

}  // namespace

const std::string& kernel_id_of(const Module& module) {
  return module.kind == ModuleKind::kKernel && !module.build_id.empty() ? module.build_id : module.kernel_build_id;
}

bool is_running_kernel(const Module& module) {
  static const std::string running = running_build_id();
  const std::string& recorded = kernel_id_of(module);
  if (!recorded.empty()) return same_build_id(recorded, running);
  utsname system{};
  return uname(&system) == 0 && module.kernel_release == system.release;
}

bool is_this_host(std::string_view name) {
  utsname system{};
  return uname(&system) == 0 && name == system.nodename;
}

int64_t wall_time_after(uint64_t sched_clock_ns) {
  using std::chrono::nanoseconds;
  const int64_t wall = nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  const int64_t uptime = nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  // The two clocks start a little apart, and NTP slews one of them by up to 1 in 2,000.
  const int64_t leeway = 1'000'000'000 + uptime / 2000;
  return wall - uptime + static_cast<int64_t>(std::min<uint64_t>(sched_clock_ns, uptime)) + leeway;
}

std::string perf_map_in_container(int64_t pid) {
  const std::optional<File> file = File::open_regular(fmt::format("/proc/{}/status", pid));
  std::string status;
  try {
    if (file) status = file->read_rest(size_t{1} << 16).value_or("");
  } catch (const MachineError&) {
    return {};  // It has just ended.
  }
  // "NSpid:", then a tab and a pid for each namespace, the innermost last.
  const size_t start = status.find("\nNSpid:\t");
  if (start == std::string::npos) return {};
  const std::string line = status.substr(start, status.find('\n', start + 1) - start);
  if (line.find('\t') == line.rfind('\t')) return {};
  return fmt::format("/proc/{}/root/tmp/perf-{}.map", pid, line.substr(line.rfind('\t') + 1));
}

std::shared_ptr<ElfFile> own_vdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
  const auto* image = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
  if (image == nullptr || image[EI_CLASS] != ELFCLASS64) return nullptr;
  const auto header = load<Elf64_Ehdr>(image);
  // The section headers come last.
  const size_t size = header.e_shoff + size_t{header.e_shnum} * header.e_shentsize;
  if (header.e_shoff == 0) return nullptr;
  return std::make_shared<ElfFile>(memory_file("[vdso]", {image, size}), "vdso");
}

}  // namespace traceconv::symbols
