// The machine that we run on, which may be the one that was recorded.
#pragma once

#include <cstdint>
#include <memory>

#include "converter/symbols/elf/elf_file.h"

namespace traceconv::symbols {

// The build id of the kernel that a module of a kernel kind, or the vdso, belongs to. May be empty.
const std::string& kernel_id_of(const Module& module);

// By build id, or by release if the recording has none.
bool is_running_kernel(const Module& module);

bool is_this_host(std::string_view name);

// A wall time by which a moment of this machine's scheduler clock had passed, whichever boot the moment is of.
int64_t wall_time_after(uint64_t sched_clock_ns);

// Where a process that is still running in a container has its perf map. Empty for any other process.
std::string perf_map_in_container(int64_t pid);

// A copy of this process's vdso, or null.
std::shared_ptr<ElfFile> own_vdso();

}  // namespace traceconv::symbols
