#include "app/cli/command.h"
#include "app/cli/request_flags.h"
#include "app/cli/run_request.h"

namespace traceconv::cli {
namespace {

constexpr const char* kConvertExamples = R"(  traceconv perf.data -o out.nettrace                   for PerfView
  traceconv perf.data -o out.pftrace -o out.html        for Perfetto, and a flame graph
  traceconv app.nettrace -o app.pprof                   for go tool pprof
  traceconv big.json.gz --pid 4242 --start 10s --end 12s -o cut.json
  traceconv perf.data spans.json -o both.pftrace        one timeline
  perf record -g -o - ./app | traceconv - --to folded -o - | sort
)";

std::vector<FlagGroup> convert_flags(const FormatList& formats) {
  return with_request_flags(
      {"Files",
       {
           {"input", "INPUT", "an input, like an operand; - is standard input", 'i', true},
           {"output", "OUT", "an output; - is standard output, and a further .gz or .zst compresses", 'o', true},
           {"to", "FORMAT", "the output's format; of several outputs, those with a known extension go by it"},
           compress_flag(),
       }},
      formats);
}

ExitCode run_convert(const Arguments& arguments, const FormatList& formats) {
  Request request = request_from(arguments, formats);
  request.inputs = arguments.operands();
  request.outputs = arguments.values("output");
  if (request.inputs.empty()) throw UsageError("no input is given");
  if (request.outputs.empty()) throw UsageError("no output is given; add one, such as -o out.nettrace");
  return run_and_say(std::move(request), arguments, formats);
}

}  // namespace

Command convert_command() {
  return {"convert",
          "INPUT... -o OUT [-o OUT]... [OPTIONS]",
          "Converts traces. Several inputs are merged; several outputs share one read.",
          kConvertExamples,
          convert_flags,
          run_convert};
}

}  // namespace traceconv::cli
