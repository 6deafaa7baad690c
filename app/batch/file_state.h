// What tells, without reading a whole file, that it is not the one that an earlier run saw.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "converter/base/bytes.h"

namespace traceconv::batch {

inline int64_t modified_ns(const struct stat& status) {
  return saturating_add(saturating_mul(status.st_mtim.tv_sec, 1'000'000'000), status.st_mtim.tv_nsec);
}

// "PATH@SIZE:TIME", or only the path if there is no such file.
std::string with_file_state(const std::string& path);

uint32_t checksum(std::string_view bytes, uint32_t earlier = 0);

// Of the first and the last 64 KiB. 0 for anything but a regular file.
uint32_t checksum_of_ends(const std::string& path);

}  // namespace traceconv::batch
