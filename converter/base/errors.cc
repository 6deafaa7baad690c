#include "converter/base/errors.h"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

namespace traceconv {

InputError::InputError(Place place, std::string_view cause)
    : std::runtime_error(fmt::format("{}: byte {}: {}", place.file, place.offset, cause)),
      cause_(cause),
      offset_(place.offset) {}

InputError::InputError(std::string_view file, std::string_view cause)
    : std::runtime_error(fmt::format("{}: {}", file, cause)), cause_(cause) {}

std::string errno_message(std::string_view file, std::string_view action) {
  const int error = errno;
  return fmt::format("{}: cannot {}: {}", file, action, std::generic_category().message(error));
}

}  // namespace traceconv
