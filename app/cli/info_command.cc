#include <fmt/format.h>

#include <algorithm>

#include "app/cli/command.h"
#include "app/cli/console.h"
#include "app/cli/loss_lines.h"
#include "app/cli/quantities.h"
#include "app/cli/request_flags.h"
#include "app/cli/run_request.h"
#include "converter/base/text/text.h"

namespace traceconv::cli {
namespace {

std::string count_table(std::string_view title, Counted lines, bool is_whole = true) {
  constexpr size_t kLinesShown = 25;
  constexpr size_t kLongestName = 200;
  if (lines.empty()) return "";
  std::stable_sort(lines.begin(), lines.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  std::string text = fmt::format("\n{}:\n", title);
  for (size_t i = 0; i < std::min(lines.size(), kLinesShown); ++i) {
    const std::string_view name = cut_utf8(lines[i].first, kLongestName);
    text += fmt::format("  {:>12}  {}{}\n", show_count(lines[i].second), printable(name),
                        name.size() < lines[i].first.size() ? "..." : "");
  }
  if (lines.size() > kLinesShown && is_whole)
    text += fmt::format("  and {} more\n", show_count(lines.size() - kLinesShown));
  return text;
}

std::string summary_of(const Report& report, const Contents& contents) {
  std::string text;
  for (const Report::File& input : report.inputs) {
    text += fmt::format("{}: {}, {}\n", printable(input.path), input.format, show_size(input.bytes));
  }
  text += show_count(report.events) + " events";
  if (report.start_ns && report.end_ns > report.start_ns)
    text += " over " + show_time(saturating_sub(report.end_ns.value_or(0), *report.start_ns));
  if (report.filtered != 0) text += fmt::format(", {} of them outside the selection", show_count(report.filtered));
  text += "\n";
  if (contents.start_ns && contents.end_ns && (*contents.start_ns != 0 || *contents.end_ns != 0)) {
    text += fmt::format("{} from {} to {}\n", report.filtered != 0 ? "The selection runs" : "They run",
                        show_moment(*contents.start_ns), show_moment(*contents.end_ns));
  }
  if (report.frames != 0)
    text +=
        fmt::format("{} of {} stack frames have a name\n", show_count(report.named_frames), show_count(report.frames));
  return contents.why_empty.empty() ? text : text + "note: " + printable(contents.why_empty) + "\n";
}

std::string tables_of_tracks(const Contents& contents) {
  const auto number = [](const char* label, const std::optional<int64_t>& id) {
    return id ? fmt::format("{} {:<8} ", label, *id) : std::string(13, ' ');
  };
  Counted processes;
  for (const Contents::Process& process : contents.processes)
    processes.emplace_back(number("pid", process.pid) + process.name, process.events);
  Counted threads;
  for (const Contents::Thread& thread : contents.threads)
    threads.emplace_back(number("pid", thread.pid) + number("tid", thread.tid) + thread.name, thread.events);
  return count_table("Events by process", std::move(processes)) + count_table("Events by thread", std::move(threads));
}

std::string table_of_findings(const PrivateFindings& findings) {
  Counted lines;
  for (size_t i = 0; i < kPrivateKinds.size(); ++i) {
    if (findings.counts[i] == 0) continue;
    std::string line(kPrivateKinds[i].title);
    if (!findings.first_keys[i].empty()) line += ", such as " + show_choices(findings.first_keys[i]);
    lines.emplace_back(line, findings.counts[i]);
  }
  return count_table("May be private, and --redact leaves it out", std::move(lines));
}

std::string info_text(const Report& report, const Contents& contents) {
  std::string text = summary_of(report, contents);
  // The whole trace also has events that become no row, such as metadata.
  text += count_table("Events by type",
                      report.filtered != 0 ? contents.types : Counted(report.by_type.begin(), report.by_type.end()));
  text += tables_of_tracks(contents) + count_table("Events by category", contents.categories);
  text += count_table(contents.slice_counts_are_exact ? "Commonest slices" : "Commonest slices, at least this often",
                      contents.slice_names, /*is_whole=*/false);
  text += table_of_findings(contents.findings);
  if (!report.losses.empty()) text += "\n";
  for (const Loss& loss : report.losses) text += printable(full_loss_line(loss)) + "\n";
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
  request.survey = true;
  const Report report = run_request(std::move(request), arguments, formats);
  if (arguments.has("json")) {
    print(to_json(report, false) + "\n");
  } else if (!report.failed() && report.contents) {
    print(info_text(report, *report.contents));
  }
  if (report.failed() || arguments.has("json")) say_outcome(report, Verbosity::kQuiet);
  return report.exit_code;
}

}  // namespace

Command info_command() {
  return {"info",
          "INPUT [--json] [OPTIONS]",
          "Says what a trace holds, or a selection of it.",
          "  traceconv info perf.data\n  traceconv info trace.json.gz --json | jq .by_type\n",
          info_flags,
          run_info};
}

}  // namespace traceconv::cli
