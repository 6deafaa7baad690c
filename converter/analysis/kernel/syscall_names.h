#pragma once

#include <cstdint>
#include <string_view>

namespace traceconv {

// The kProperty of a trace that says what its kernel ran on, as `uname -m` does.
constexpr std::string_view kArchitecture = "architecture";

enum class SyscallAbi : uint8_t { kUnknown, kX64, kArm64 };

// Unknown also for a merge of traces from different kinds of machine.
SyscallAbi syscall_abi_of(std::string_view trace_attributes);

// Empty if the number is not known.
std::string_view syscall_name(SyscallAbi abi, int64_t number);
bool is_syscall_name(std::string_view name);

// A call's tracepoints are named after the kernel's function, which for a few calls is not what programs call them.
std::string_view syscall_of_function(std::string_view function);

}  // namespace traceconv
