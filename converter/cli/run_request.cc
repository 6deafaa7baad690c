#include "converter/cli/run_request.h"

#include <unistd.h>

#include <algorithm>

#include "converter/cli/console.h"
#include "converter/pipeline/destination.h"

namespace traceconv::cli {
namespace {

void check_report_path(const std::string& path, const Request& request) {
  refuse_input_as_output(path, files_read_by(request));
  for (const std::string& output : request.outputs) {
    if (is_same_output(path, output)) throw UsageError(path + ": the report and an output are the same file");
  }
}

}  // namespace

Report convert_and_report(const Request& request, const Arguments& arguments, const FormatList& formats) {
  if (!arguments.has("report")) return convert(request, formats);
  check_report_path(arguments.value("report"), request);
  // Created first, so that a report that cannot be written fails the run before an output is replaced.
  OutputFile file(arguments.value("report"));
  Report report = convert(request, formats);
  file.write(to_json(report, !request.outputs.empty()) + "\n");
  file.commit();
  return report;
}

Report run_request(Request request, const Arguments& arguments, const FormatList& formats) {
  if (std::count(request.inputs.begin(), request.inputs.end(), "-") != 0 && ::isatty(STDIN_FILENO) != 0) {
    throw UsageError("standard input is a terminal; name a file, or pipe a trace in");
  }
  ProgressBar bar(!arguments.has("quiet"));
  request.on_progress = [&bar](const Progress& progress) {
    constexpr std::string_view kActivities[] = {"reading", "naming", "writing"};
    bar.show(kActivities[static_cast<size_t>(progress.phase)], progress.fraction, progress.events, "events");
    return true;
  };
  return convert_and_report(request, arguments, formats);
}

ExitCode run_and_say(Request request, const Arguments& arguments, const FormatList& formats) {
  const Report report = run_request(std::move(request), arguments, formats);
  say_outcome(report, arguments.has("quiet"));
  return report.exit_code;
}

}  // namespace traceconv::cli
