// The files that give frames their names, and stacks their callers.
#pragma once

#include <cstddef>
#include <string_view>

namespace traceconv::fuzz {

void read_perf_map(std::string_view bytes, size_t variant);
void read_jitdump(std::string_view bytes, size_t variant);
void read_kallsyms(std::string_view bytes, size_t variant);
void read_elf(std::string_view bytes, size_t variant);
// The bytes are a .gopclntab section.
void read_go_functions(std::string_view bytes, size_t variant);
// A precompiled .NET assembly and its map are read together. Each of these takes the other from testdata.
void read_assembly(std::string_view bytes, size_t variant);
void read_r2rmap(std::string_view bytes, size_t variant);
// The bytes are one of flags, a length, that many call frame instructions, and a stack.
void follow_unwind_rules(std::string_view bytes, size_t variant);

}  // namespace traceconv::fuzz
