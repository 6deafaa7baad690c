#include "converter/formats/builtin.h"

#include "readers/chrome_json/format.h"
#include "readers/perf/format.h"
#include "writers/chrome_json/format.h"

namespace traceconv {

FormatList builtin_formats() {
  FormatList formats;
  formats.readers.push_back(perf::reader_format());
  formats.readers.push_back(chrome_json::reader_format());
  formats.writers.push_back(chrome_json_writer::writer_format());
  return formats;
}

}  // namespace traceconv
