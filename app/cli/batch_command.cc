#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/batch/batch.h"
#include "app/batch/file_state.h"
#include "app/batch/listing.h"
#include "app/cli/command.h"
#include "app/cli/console.h"
#include "app/cli/loss_lines.h"
#include "app/cli/quantities.h"
#include "app/cli/request_flags.h"
#include "app/pipeline/destination.h"
#include "converter/base/by_count.h"
#include "converter/base/text/text.h"

namespace traceconv::cli {
namespace {

constexpr const char* kBatchExamples = R"(  traceconv batch traces/ --out-dir out --to nettrace --report report.jsonl
  find traces -name '*.data' | traceconv batch --files-from - --out-dir out --to pprof --resume
  traceconv batch runs/ --include '*.data' --out-dir out --to perfetto --to flamegraph
  traceconv batch traces/ --out-dir out --to perfetto --shard 3/16 --resume
)";

std::vector<FlagGroup> batch_flags(const FormatList& formats) {
  return with_request_flags(
      {"Files",
       {
           {"out-dir", "DIR", "where the outputs go, in the inputs' tree"},
           {"to", "FORMAT", "the outputs' format; several share one read of each file", 0, true},
           {"compress", "gz|zst", "compress the outputs"},
           {"files-from", "FILE", "more paths, one a line or separated by NULs; - is standard input"},
           {"include", "GLOB", "convert only the files whose name matches, or with a / in GLOB, whose path does", 0,
            true},
           {"skip-unknown", "", "skip the files that are no traces, instead of failing on them"},
           {"jobs", "N", "how many files at once; the default is one for each core", 'j'},
           {"resume", "", "skip the files whose input, options and output have not changed"},
           {"shard", "I/N", "convert the Ith of N disjoint parts, counting from 0"},
       }},
      formats);
}

// The flags that decide an output's bytes, with the state of the files that they name.
std::string options_text(const Arguments& arguments, const FormatList& formats) {
  const std::set<std::string_view> without_effect = {"out-dir", "to",    "compress", "files-from",   "jobs",
                                                     "resume",  "shard", "threads",  "memory",       "temp-dir",
                                                     "report",  "quiet", "include",  "skip-unknown", "verbose"};
  std::set<std::string> given;
  for (const FlagGroup& group : batch_flags(formats)) {
    for (const Flag& flag : group.flags) {
      if (!arguments.has(flag.name) || without_effect.contains(flag.name)) continue;
      std::string text = " --" + flag.name;
      for (const std::string& value : arguments.values(flag.name)) {
        text += "=" + (flag.is_path ? batch::with_file_state(value) : value);
      }
      given.insert(text);
    }
  }
  const auto add_plugins_of = [&](const auto& list) {
    for (const auto& format : list) {
      if (!format.plugin.empty()) given.insert(" --plugin=" + batch::with_file_state(format.plugin));
    }
  };
  add_plugins_of(formats.readers);
  add_plugins_of(formats.writers);
  std::string text;
  for (const std::string& flag : given) text += flag;
  return text;
}

std::vector<std::string> batch_operands(const Arguments& arguments) {
  std::vector<std::string> operands = arguments.operands();
  if (!arguments.has("files-from")) {
    if (operands.empty()) throw UsageError("no input is given; name files or folders, or use --files-from");
    return operands;
  }
  const std::unique_ptr<Input> list = Input::open(arguments.value("files-from"), "");
  if (list->is_folder()) throw UsageError("--files-from needs a list of paths, not a folder");
  Buffer text;
  list->read(text, UINT64_MAX);
  for (std::string& path : batch::parse_path_list(text.view())) operands.push_back(std::move(path));
  return operands;
}

void set_shard(const std::string& text, batch::Plan& plan) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) throw UsageError(fmt::format("--shard needs I/N, such as 0/4, not '{}'", text));
  plan.shards = parse_integer("shard", text.substr(slash + 1), 1, INT32_MAX);
  plan.shard = parse_integer("shard", text.substr(0, slash), 0, static_cast<int64_t>(plan.shards) - 1);
}

// By name, so that the order of the flags means nothing to --resume.
void set_formats(const Arguments& arguments, const FormatList& formats, batch::Plan& plan) {
  const std::string wrapper = arguments.value("compress");
  std::set<std::string> names;
  for (const std::string& name : arguments.values("to")) names.insert(formats.writer_named(name).name);
  plan.each.to.clear();
  plan.each.wrapper.reset();
  for (const std::string& name : names) {
    const std::vector<std::string>& known = formats.writer_named(name).extensions;
    const std::string extension = (known.empty() ? "." + name : known.front()) + (wrapper.empty() ? "" : "." + wrapper);
    if (std::ranges::count(plan.extensions, extension) != 0)
      throw UsageError(fmt::format("two formats of --to have the extension {}", extension));
    plan.each.to_each.push_back(name);
    plan.extensions.push_back(extension);
    plan.options_text += name + extension;
  }
}

batch::Plan plan_from(const Arguments& arguments, const FormatList& formats) {
  if (!arguments.has("out-dir") || !arguments.has("to")) throw UsageError("batch needs --out-dir DIR and --to FORMAT");
  batch::Plan plan;
  plan.each = request_from(arguments, formats);
  plan.each.count_frames = true;  // A resumed run may report what this one found.
  plan.out_dir = arguments.value("out-dir");
  while (plan.out_dir.size() > 1 && plan.out_dir.ends_with('/')) plan.out_dir.pop_back();
  set_formats(arguments, formats, plan);
  plan.options_text += options_text(arguments, formats);
  plan.includes = arguments.values("include");
  plan.skip_unknown = arguments.has("skip-unknown");
  if (arguments.has("jobs")) plan.jobs = parse_integer("jobs", arguments.value("jobs"), 1, 4096);
  if (arguments.has("shard")) set_shard(arguments.value("shard"), plan);
  plan.resume = arguments.has("resume");
  plan.operands = batch_operands(arguments);
  return plan;
}

void say_missing_symbols(const batch::Result& result) {
  const auto line = [](std::string_view list) {
    return fmt::format("missing symbols, by files: {}; see --symfs and --symbol-dir", list);
  };
  constexpr std::string_view kMore = ", and more";
  std::string text;
  for (const auto& [path, files] : by_count(result.missing_symbols)) {
    const std::string item = fmt::format("{}{} ({})", text.empty() ? "" : ", ", base_name(path), show_count(files));
    if (!text.empty() && line(text + item).size() + kMore.size() > kMessageRoom) return say(line(text.append(kMore)));
    text += item;
  }
  say(line(text));
}

void say_batch_summary(const batch::Result& result) {
  if (!result.missing_symbols.empty()) say_missing_symbols(result);
  const size_t files = result.report_lines.size() - result.skipped;
  std::string text = fmt::format("{} of {} files converted", show_count(files - result.failed), show_count(files));
  const auto mention = [&](size_t count, std::string_view what) {
    if (count != 0) text += fmt::format("; {} {}", show_count(count), what);
  };
  mention(result.resumed, "done earlier");
  mention(result.salvaged, "damaged");
  mention(result.failed, "failed");
  mention(result.skipped, "skipped as no traces");
  mention(result.with_missing_symbols, "with missing symbols");
  mention(result.with_losses, "with losses, which --report lists");
  say(text);
}

// The batch itself checks the traces that it finds.
void check_batch_report(const std::string& path, const Arguments& arguments, Request each) {
  each.inputs = arguments.operands();
  each.inputs.push_back(arguments.value("files-from"));
  refuse_input_as_output(path, each);
}

ExitCode run_batch(const Arguments& arguments, const FormatList& formats) {
  batch::Plan plan = plan_from(arguments, formats);
  const std::string report_path = plan.report_path = arguments.value("report");
  if (!report_path.empty()) check_batch_report(report_path, arguments, plan.each);
  std::optional<OutputFile> report_file;
  // The report may be inside the output folder, so it waits for that to exist.
  plan.on_start = [&](const Audience& audience) {
    if (!report_path.empty()) report_file.emplace(report_path, audience);
  };
  ProgressBar bar(!arguments.has("quiet"));
  plan.on_file = [&](const Report& report, size_t done, size_t total) {
    if (report.exit_code != ExitCode::kOk) {
      bar.erase();
      say_outcome(report, Verbosity::kQuiet);
    }
    bar.show("batch", static_cast<double>(done) / static_cast<double>(total), done, "files");
  };
  const batch::Result result = batch::run(plan, formats);
  bar.erase();
  if (report_file) {
    for (const std::string& line : result.report_lines) report_file->write(line + "\n");
    report_file->commit();
  }
  if (!result.state_error.empty()) say(result.state_error);
  if (!arguments.has("quiet")) say_batch_summary(result);
  return result.exit_code;
}

}  // namespace

Command batch_command() {
  return {"batch",
          "PATH... --out-dir DIR --to FORMAT [OPTIONS]",
          "Converts many files and folders, and goes on after a bad one.",
          kBatchExamples,
          batch_flags,
          run_batch};
}

}  // namespace traceconv::cli
