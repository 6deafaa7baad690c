#include "app/formats/builtin.h"

#include "app/formats/foreign.h"
#include "readers/chrome_json/format.h"
#include "readers/ctf/format.h"
#include "readers/firefox/format.h"
#include "readers/folded/format.h"
#include "readers/ftrace/format.h"
#include "readers/ir/format.h"
#include "readers/jfr/format.h"
#include "readers/nettrace/format.h"
#include "readers/otlp/format.h"
#include "readers/perf/format.h"
#include "readers/perf_script/format.h"
#include "readers/perfetto/format.h"
#include "readers/pprof/format.h"
#include "readers/pw_kernel/format.h"
#include "readers/speedscope/format.h"
#include "readers/v8/format.h"
#include "writers/chrome_json/format.h"
#include "writers/firefox/format.h"
#include "writers/flamegraph/format.h"
#include "writers/folded/format.h"
#include "writers/ir/format.h"
#include "writers/nettrace/format.h"
#include "writers/perfetto/format.h"
#include "writers/pprof/format.h"
#include "writers/speedscope/format.h"
#include "writers/table/format.h"

namespace traceconv {

FormatList builtin_formats() {
  FormatList formats;
  formats.readers.push_back(perf::reader_format());
  formats.readers.push_back(ir_reader::reader_format());
  formats.readers.push_back(ctf::reader_format());
  formats.readers.push_back(otlp::reader_format());
  formats.readers.push_back(chrome_json::reader_format());
  formats.readers.push_back(v8::reader_format());
  formats.readers.push_back(speedscope::reader_format());
  formats.readers.push_back(perfetto::reader_format());
  formats.readers.push_back(perf_script::reader_format());
  formats.readers.push_back(ftrace::reader_format());
  formats.readers.push_back(nettrace::reader_format());
  formats.readers.push_back(jfr::reader_format());
  formats.readers.push_back(pprof::reader_format());
  formats.readers.push_back(firefox::reader_format());
  formats.readers.push_back(folded::reader_format());
  formats.readers.push_back(pw_kernel::reader_format());
  formats.writers.push_back(nettrace_writer::writer_format());
  formats.writers.push_back(chrome_json_writer::writer_format());
  formats.writers.push_back(perfetto_writer::writer_format());
  formats.writers.push_back(firefox_writer::writer_format());
  formats.writers.push_back(speedscope_writer::writer_format());
  formats.writers.push_back(pprof_writer::writer_format());
  formats.writers.push_back(folded_writer::writer_format());
  formats.writers.push_back(flamegraph_writer::writer_format());
  formats.writers.push_back(table_writer::writer_format());
  formats.writers.push_back(ir_writer::writer_format());
  formats.describe_foreign = describe_foreign_format;
  return formats;
}

}  // namespace traceconv
