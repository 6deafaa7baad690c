#include "converter/formats/builtin.h"

#include "readers/perf/format.h"

namespace traceconv {

FormatList builtin_formats() {
  FormatList formats;
  formats.readers.push_back(perf::reader_format());
  return formats;
}

}  // namespace traceconv
