// What the machine has for this process.
#pragma once

#include <cstddef>
#include <cstdint>

#include "converter/base/os/file.h"

namespace traceconv {

// The cores that this process may use.
unsigned available_cores();

// The machine's, or the limit of our container if that is lower.
uint64_t machine_memory();
// What conversions may take when the user names no budget.
uint64_t default_memory_budget();

// How many files may be open at once.
uint64_t open_file_limit();

// The free bytes on the file's disk. 0 on tmpfs, whose files are in memory.
uint64_t free_disk_space(const File& file);

// Gives the heap's free pages back to the kernel.
void trim_heap();

void prefer_huge_pages(void* start, size_t size);

}  // namespace traceconv
