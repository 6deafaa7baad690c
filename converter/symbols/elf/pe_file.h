// The headers of a PE file, the form of .NET's assemblies on every system.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/os/file.h"

namespace traceconv::symbols {

bool is_pe_file(const File& file);

struct PeFile {
  struct Part {
    uint32_t address = 0;
    uint32_t size = 0;
    uint32_t offset = 0;
  };

  // Throws InputError if this is no PE file, or its headers are damaged.
  explicit PeFile(const File& file);

  // Of an address that counts from the start of the image.
  std::optional<uint64_t> file_offset(uint64_t address) const;

  std::vector<Part> sections;
  std::string r2rmap_signature;  // Raw bytes. Empty if it was compiled without a map.
};

}  // namespace traceconv::symbols
