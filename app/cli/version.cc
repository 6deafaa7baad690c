#include "app/cli/version.h"

namespace traceconv::cli {

std::string_view version() { return TRACECONV_VERSION; }

}  // namespace traceconv::cli
