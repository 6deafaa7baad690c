// libdw makes room for every register up to the highest that a rule names, and copies it all for each state that is
// remembered. So one damaged byte in an unwind table can cost gigabytes, and tables are looked over first.
#pragma once

#include "converter/symbols/elf/elf_file.h"

namespace traceconv::symbols {

// Makes the entries that ask too much fail. `table` is .eh_frame, .debug_frame or null; `elf` is libdw's handle.
void limit_frame_table(Elf* elf, const Section* table);

}  // namespace traceconv::symbols
