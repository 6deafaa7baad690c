#include "app/cli/run_request.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "app/cli/console.h"
#include "app/cli/process_setup.h"
#include "app/pipeline/destination.h"

namespace traceconv::cli {

Report with_report_file(const Request& request, const Arguments& arguments, const std::function<Report()>& run) {
  if (!arguments.has("report")) return run();
  refuse_input_as_output(arguments.value("report"), request);
  refuse_same_output(arguments.value("report"), request.outputs, "the report and an output are the same file");
  // Created first, so that a report that cannot be written fails the run before an output is replaced.
  OutputFile file(arguments.value("report"), audience_of(request));
  Report report = run();
  file.write(to_json(report, !request.outputs.empty()) + "\n");
  file.commit();
  return report;
}

Report run_request(Request request, const Arguments& arguments, const FormatList& formats) {
  share_heaps();
  return run_request(std::move(request), arguments,
                     [&](const Request& prepared) { return convert(prepared, formats); });
}

Report run_request(Request request, const Arguments& arguments, const std::function<Report(const Request&)>& run) {
  if (std::count(request.inputs.begin(), request.inputs.end(), "-") != 0 && ::isatty(STDIN_FILENO) != 0) {
    throw UsageError("standard input is a terminal; name a file, or pipe a trace in");
  }
  if (std::ranges::any_of(request.inputs, is_pipe)) {
    void (*const explain)() = [] { say("reading the pipe to its end; press Ctrl-C again to stop at once"); };
    outlast_first_interrupt(arguments.has("quiet") ? +[] {} : explain);
  }
  ProgressBar bar(!arguments.has("quiet"));
  request.on_progress = [&bar](const Progress& progress) {
    constexpr std::string_view kActivities[] = {"reading", "naming", "writing"};
    bar.show(kActivities[static_cast<size_t>(progress.phase)], progress.fraction, progress.events, "events");
    return true;
  };
  return with_report_file(request, arguments, [&] { return run(request); });
}

ExitCode run_and_say(Request request, const Arguments& arguments, const FormatList& formats) {
  const Report report = run_request(std::move(request), arguments, formats);
  say_outcome(report, verbosity_of(arguments));
  if (arguments.has("verbose") && report.cpu.total_ns != 0) {
    const auto total_ns = static_cast<double>(report.cpu.total_ns);
    say(fmt::format("took {:.3f} s of CPU time, {:.1f}% of it on the ordered thread and {:.1f}% in turns",
                    total_ns / 1e9, 100 * static_cast<double>(report.cpu.ordered_ns) / total_ns,
                    100 * static_cast<double>(report.cpu.in_turn_ns) / total_ns));
  }
  return report.exit_code;
}

}  // namespace traceconv::cli
