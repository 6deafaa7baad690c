#include "converter/formats/builtin.h"

namespace traceconv {

FormatList builtin_formats() {
  FormatList formats;
  return formats;
}

}  // namespace traceconv
