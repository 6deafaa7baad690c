#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "app/batch/batch.h"
#include "app/batch/journal.h"
#include "app/cli/command.h"
#include "app/cli/console.h"
#include "app/cli/quantities.h"
#include "app/cli/request_flags.h"
#include "app/pipeline/destination.h"
#include "converter/base/text/text.h"

namespace traceconv::cli {
namespace {

constexpr const char* kBatchExamples = R"(  traceconv batch traces/ --out-dir out --to nettrace --report report.jsonl
  find traces -name '*.data' | traceconv batch --files-from - --out-dir out --to pprof --resume
  traceconv batch traces/ --out-dir out --to perfetto --shard 3/16 --resume
)";

std::vector<FlagGroup> batch_flags(const FormatList& formats) {
  return with_request_flags(
      {"Files",
       {
           {"out-dir", "DIR", "where the outputs go, in the inputs' tree"},
           {"to", "FORMAT", "the outputs' format"},
           {"compress", "gz|zst", "compress the outputs"},
           {"files-from", "FILE", "more paths, one a line or separated by NULs; - is standard input"},
           {"jobs", "N", "how many files at once; the default is one for each core", 'j'},
           {"resume", "", "skip the files whose input, options and output have not changed"},
           {"shard", "I/N", "convert the Ith of N disjoint parts, counting from 0"},
       }},
      formats);
}

std::string with_file_state(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? fmt::format("{}@{}:{}", path, status.st_size, batch::modified_ns(status))
                                            : path;
}

// The flags that decide an output's bytes, with the state of the files that they name.
std::string options_text(const Arguments& arguments, const FormatList& formats) {
  const std::set<std::string_view> without_effect = {"out-dir", "to",      "compress", "files-from", "jobs",   "resume",
                                                     "shard",   "threads", "memory",   "temp-dir",   "report", "quiet"};
  std::set<std::string> given;
  for (const FlagGroup& group : batch_flags(formats)) {
    for (const Flag& flag : group.flags) {
      if (!arguments.has(flag.name) || without_effect.contains(flag.name)) continue;
      std::string text = " --" + flag.name;
      for (const std::string& value : arguments.values(flag.name)) {
        text += "=" + (flag.is_path ? with_file_state(value) : value);
      }
      given.insert(text);
    }
  }
  const auto add_plugins_of = [&](const auto& list) {
    for (const auto& format : list) {
      if (!format.plugin.empty()) given.insert(" --plugin=" + with_file_state(format.plugin));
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

batch::Plan plan_from(const Arguments& arguments, const FormatList& formats) {
  if (!arguments.has("out-dir") || !arguments.has("to")) throw UsageError("batch needs --out-dir DIR and --to FORMAT");
  batch::Plan plan;
  plan.each = request_from(arguments, formats);
  plan.each.count_frames = true;  // A resumed run may report what this one found.
  plan.out_dir = arguments.value("out-dir");
  while (plan.out_dir.size() > 1 && plan.out_dir.ends_with('/')) plan.out_dir.pop_back();
  const WriterFormat& format = formats.writer_named(plan.each.to);
  plan.extension = format.extensions.empty() ? "." + format.name : format.extensions.front();
  if (const std::string wrapper = arguments.value("compress"); !wrapper.empty()) {
    if (wrapper != "gz" && wrapper != "zst")
      throw UsageError(fmt::format("--compress needs gz or zst, not '{}'", wrapper));
    plan.extension += "." + wrapper;
  }
  plan.options_text = format.name + plan.extension + options_text(arguments, formats);
  if (arguments.has("jobs")) plan.jobs = parse_integer("jobs", arguments.value("jobs"), 1, 4096);
  if (arguments.has("shard")) set_shard(arguments.value("shard"), plan);
  plan.resume = arguments.has("resume");
  plan.operands = batch_operands(arguments);
  return plan;
}

void say_batch_summary(const batch::Result& result, size_t with_losses) {
  const size_t files = result.report_lines.size();
  std::string text = fmt::format("{} of {} files converted", show_count(files - result.failed), show_count(files));
  const auto mention = [&](size_t count, std::string_view what) {
    if (count != 0) text += fmt::format("; {} {}", show_count(count), what);
  };
  mention(result.resumed, "done earlier");
  mention(result.salvaged, "damaged");
  mention(result.failed, "failed");
  mention(with_losses, "with losses, which --report lists");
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
  plan.on_start = [&] {
    if (!report_path.empty()) report_file.emplace(report_path);
  };
  ProgressBar bar(!arguments.has("quiet"));
  size_t with_losses = 0;
  plan.on_file = [&](const Report& report, size_t done, size_t total) {
    if (report.exit_code != ExitCode::kOk) {
      bar.erase();
      say_outcome(report, true);
    }
    const auto is_loss = [](const Loss& loss) { return loss.severity == Severity::kLoss; };
    with_losses += !report.failed() && std::any_of(report.losses.begin(), report.losses.end(), is_loss) ? 1 : 0;
    bar.show("batch", static_cast<double>(done) / static_cast<double>(total), done, "files");
  };
  const batch::Result result = batch::run(plan, formats);
  bar.erase();
  if (report_file) {
    for (const std::string& line : result.report_lines) report_file->write(line + "\n");
    report_file->commit();
  }
  if (!arguments.has("quiet")) say_batch_summary(result, with_losses);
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
