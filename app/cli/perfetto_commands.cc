// The modes of Perfetto's former traceconv that we take over.

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "app/cli/command.h"
#include "app/cli/request_flags.h"
#include "app/cli/run_request.h"
#include "app/pipeline/bundle.h"

namespace traceconv::cli {
namespace {

// The format of the trace in a file, by its content or else by its extension. Empty if it shows none.
std::string format_held_by(const std::string& path, const std::string& wanted, const FormatList& formats) {
  if (path == "-" || path.starts_with("/dev/") || !std::filesystem::is_regular_file(path) ||
      std::filesystem::is_empty(path))
    return "";
  try {
    const std::unique_ptr<Input> input = Input::open(path, "");
    if (input->bundle()) choose_trace(*input, formats, "", FormatOptions());
    const ReaderFormat& reader = formats.detect(*input, FormatOptions()).reader;
    // Any JSON passes for Chrome's.
    if (reader.name != "chrome-json" || reader.name != wanted) return reader.name;
  } catch (const InputError&) {
    // It is no trace that we can read.
  }
  return formats.output_name(path, wanted, /*extension_first=*/true).format->name;
}

// `mode` is also a name of the format that it writes.
ExitCode run_mode(const std::string& mode, const Arguments& arguments, const FormatList& formats) {
  const std::string to = formats.writer_named(mode).name;
  std::vector<std::string> paths = arguments.operands();
  if (paths.size() > 2) throw UsageError(mode + " takes one input and one output");
  paths.resize(2, "-");
  Request request = request_from(arguments, formats);
  request.inputs = {paths[0]};
  request.outputs = {paths[1]};
  request.to = to;
  // `traceconv json *.pftrace` must not take the second trace for the output.
  if (const std::string held = format_held_by(paths[1], to, formats); !held.empty() && held != to) {
    throw UsageError(fmt::format("{}: the output exists, and is a {} file; to replace it, use -o with --to {}",
                                 paths[1], held, mode));
  }
  return run_and_say(std::move(request), arguments, formats);
}

std::string make_profile_folder(const std::string& wanted) {
  if (!wanted.empty()) {
    std::filesystem::create_directories(wanted);
    return wanted;
  }
  std::string path = std::filesystem::temp_directory_path() / "profile-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) throw errno_error(path, "create");
  return path;
}

std::vector<FlagGroup> profile_flags(const FormatList& formats) {
  return with_request_flags(
      {"Files",
       {
           {"output-dir", "DIR", "where to write profile.PID.pb.gz; the default is a new temporary folder"},
           {"perf", "", "accepted, and not needed: each profile has a column for each kind of sample"},
           {"heap", "", "likewise"},
       }},
      formats);
}

ExitCode run_profile(const Arguments& arguments, const FormatList& formats) {
  if (arguments.operands().size() > 1) throw UsageError("profile takes one input; --output-dir says where to write");
  Request request = request_from(arguments, formats);
  if (request.split.any()) throw UsageError("profile writes one file for each process, and cannot split them");
  request.inputs = {arguments.operands().empty() ? "-" : arguments.operands().front()};
  const std::string folder = make_profile_folder(arguments.value("output-dir"));
  request.outputs = {folder + "/profile.pb.gz"};
  request.split.samples_by_process = true;
  const ExitCode code = run_and_say(std::move(request), arguments, formats);
  if (!arguments.has("output-dir")) ::rmdir(folder.c_str());  // Only if nothing was written.
  return code;
}

Command mode_command(const std::string& mode, const char* summary, const char* example) {
  return {mode,
          "[INPUT [OUT]] [OPTIONS]",
          summary,
          example,
          [](const FormatList& formats) {
            return with_request_flags({"Files", {compress_flag()}}, formats);
          },
          [mode](const Arguments& arguments, const FormatList& formats) { return run_mode(mode, arguments, formats); }};
}

}  // namespace

Command json_command() {
  return mode_command("json", "Writes Chrome JSON, like `json` in Perfetto's traceconv.",
                      "  traceconv json trace.pftrace trace.json\n");
}

Command firefox_command() {
  return mode_command("firefox", "Writes a profile for the Firefox Profiler, like `firefox` in Perfetto's traceconv.",
                      "  traceconv firefox trace.pftrace profile.json\n");
}

Command profile_command() {
  return {"profile",
          "[--pid N] [--output-dir DIR] INPUT",
          "Writes a pprof profile for each process, like `profile` in Perfetto's traceconv.",
          "  traceconv profile --output-dir profiles trace.pftrace\n",
          profile_flags,
          run_profile};
}

}  // namespace traceconv::cli
