#include "converter/base/os/address_space.h"

#include <sys/resource.h>

#include <algorithm>

namespace traceconv {

std::optional<uint64_t> address_space_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

unsigned threads_that_fit(unsigned wanted) {
  constexpr uint64_t kBytesPerThread = uint64_t{128} << 20;
  const uint64_t most = address_space_limit().value_or(UINT64_MAX) / kBytesPerThread;
  return static_cast<unsigned>(std::max<uint64_t>(std::min<uint64_t>(wanted, most), 1));
}

}  // namespace traceconv
