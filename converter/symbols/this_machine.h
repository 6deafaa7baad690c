// The kernel that we run on, which may be the one that was recorded.
#pragma once

#include <memory>

#include "converter/symbols/elf_file.h"

namespace traceconv::symbols {

// By build id, or by release if the recording has none.
bool is_running_kernel(const Module& module);

// A copy of this process's vdso, or null.
std::shared_ptr<ElfFile> own_vdso();

}  // namespace traceconv::symbols
