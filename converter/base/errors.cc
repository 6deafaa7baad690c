#include "converter/base/errors.h"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

namespace traceconv {

InputError::InputError(Place place, std::string_view cause, std::string_view id)
    : Error(fmt::format("{}: byte {}: {}", place.file, place.offset, cause), id),
      cause_(cause),
      offset_(place.offset) {}

InputError::InputError(std::string_view file, std::string_view cause, std::string_view id)
    : Error(fmt::format("{}: {}", file, cause), id), cause_(cause) {}

std::string errno_message(std::string_view file, std::string_view action) {
  const int error = errno;
  return fmt::format("{}: cannot {}: {}", file, action, std::generic_category().message(error));
}

MachineError errno_error(std::string_view file, std::string_view action) {
  std::string_view id = error_id::kIo;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) id = error_id::kDiskFull;
  if (errno == ENOMEM) id = error_id::kMemory;
  return MachineError(errno_message(file, action), id);
}

}  // namespace traceconv
