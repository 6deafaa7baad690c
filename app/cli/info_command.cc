#include <fmt/format.h>

#include <algorithm>

#include "app/cli/command.h"
#include "app/cli/console.h"
#include "app/cli/quantities.h"
#include "app/cli/request_flags.h"
#include "app/cli/run_request.h"
#include "converter/base/text/text.h"

namespace traceconv::cli {
namespace {

using CountedLines = std::vector<std::pair<std::string, uint64_t>>;

std::string count_table(std::string_view title, CountedLines lines) {
  constexpr size_t kLinesShown = 25;
  if (lines.empty()) return "";
  std::stable_sort(lines.begin(), lines.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  std::string text = fmt::format("\n{}:\n", title);
  for (size_t i = 0; i < std::min(lines.size(), kLinesShown); ++i) {
    text += fmt::format("  {:>12}  {}\n", show_count(lines[i].second), printable(lines[i].first));
  }
  if (lines.size() > kLinesShown) text += fmt::format("  and {} more\n", show_count(lines.size() - kLinesShown));
  return text;
}

std::string info_text(const Report& report) {
  std::string text;
  for (const Report::File& input : report.inputs) {
    text += fmt::format("{}: {}, {}\n", printable(input.path), input.format, show_size(input.bytes));
  }
  text += show_count(report.events) + " events";
  if (report.start_ns && report.end_ns > report.start_ns)
    text += " over " + show_time(saturating_sub(report.end_ns.value_or(0), *report.start_ns));
  if (report.filtered != 0) text += fmt::format(", {} of them outside the selection", show_count(report.filtered));
  if (report.frames != 0)
    text +=
        fmt::format("\n{} of {} stack frames have a name", show_count(report.named_frames), show_count(report.frames));
  text += "\n" + count_table("Events by type", {report.by_type.begin(), report.by_type.end()});
  CountedLines processes;
  for (const Report::Process& process : report.processes)
    processes.emplace_back(fmt::format("pid {:<8} {}", process.pid, process.name), process.events);
  text += count_table("Events by process", std::move(processes));
  if (!report.losses.empty()) text += "\n";
  for (const Loss& loss : report.losses) text += printable(describe_loss_line(loss)) + "\n";
  return text;
}

std::vector<FlagGroup> info_flags(const FormatList& formats) {
  return with_request_flags({"Files",
                             {
                                 {"input", "INPUT", "an input, like an operand; - is standard input", 'i', true},
                                 {"json", "", "print the report's JSON object"},
                             }},
                            formats);
}

ExitCode run_info(const Arguments& arguments, const FormatList& formats) {
  Request request = request_from(arguments, formats);
  request.inputs = arguments.operands();
  request.split = {};
  request.count_frames = true;
  const Report report = run_request(std::move(request), arguments, formats);
  if (arguments.has("json")) {
    print(to_json(report, false) + "\n");
  } else if (!report.failed()) {
    print(info_text(report));
  }
  if (report.failed() || arguments.has("json")) say_outcome(report, true);
  return report.exit_code;
}

}  // namespace

Command info_command() {
  return {"info",
          "INPUT [--json] [OPTIONS]",
          "Says what a trace holds.",
          "  traceconv info perf.data\n  traceconv info trace.json.gz --json | jq .by_type\n",
          info_flags,
          run_info};
}

}  // namespace traceconv::cli
