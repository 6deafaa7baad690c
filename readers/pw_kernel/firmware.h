// What a pw_kernel image says about itself, in sections that are never loaded.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "converter/base/bytes.h"
#include "converter/base/os/file.h"
#include "readers/pw_kernel/tokens.h"

namespace traceconv::pw_kernel {

struct Firmware {
  // A name is valid UTF-8, and empty if the file does not hold it.
  struct Process {
    std::string name;
    uint64_t id = 0;
  };
  struct Thread {
    std::string name;
    uint64_t id = 0;
    uint64_t process_id = 0;  // 0 is the kernel.
  };

  std::string path;
  ByteOrder order = ByteOrder::kLittle;
  size_t word_size = 4;

  uint64_t ring_address = 0;
  uint64_t ring_size = 0;
  // The ring's address outside TrustZone's Secure alias, if the target may have one; otherwise `ring_address`.
  uint64_t ring_physical_address = 0;

  std::vector<Process> processes;
  std::vector<Thread> threads;
  Tokens tokens;
  uint64_t damaged_entries = 0;

  size_t memory() const;
};

// Throws InputError unless this is an ELF file with a trace ring.
Firmware read_firmware(File elf);

}  // namespace traceconv::pw_kernel
