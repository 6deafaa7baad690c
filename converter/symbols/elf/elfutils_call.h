#pragma once

#include <elfutils/libdw.h>

#include <cerrno>

#include "converter/base/errors.h"
#include "converter/base/os/file.h"

namespace traceconv::symbols {

// libelf and libdw answer a lack of memory, or a read that fails, as they answer a damaged or missing section. Only
// errno tells them apart. This runs `call`, and throws MachineError if they failed in it for such a reason.
template <typename Call>
void call_elfutils(const File& file, const Call& call) {
  const auto take_errors = [] { return (elf_errno() | dwarf_errno()) != 0; };
  const auto check = [&] {
    if (take_errors()) check_machine(file.name(), "read");
  };
  take_errors();
  errno = 0;
  try {
    call();
  } catch (const InputError&) {
    check();
    throw;
  }
  check();
}

}  // namespace traceconv::symbols
