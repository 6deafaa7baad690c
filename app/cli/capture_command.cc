// Reads the ring of a live pw_kernel target, and saves it, converts it, or both.
#include <fmt/format.h>

#include "app/capture/target.h"
#include "app/cli/command.h"
#include "app/cli/console.h"
#include "app/cli/process_setup.h"
#include "app/cli/quantities.h"
#include "app/cli/request_flags.h"
#include "app/cli/run_request.h"
#include "app/pipeline/destination.h"
#include "converter/base/text/text.h"
#include "readers/pw_kernel/flags.h"
#include "readers/pw_kernel/format.h"
#include "readers/pw_kernel/ring.h"

namespace traceconv::cli {
namespace {

constexpr const char* kCaptureExamples =
    R"(  traceconv capture --gdb localhost:1234 --elf firmware.elf --tick-hz 20MHz -o out.pftrace
  traceconv capture --gdb localhost:1234 --elf firmware.elf -o ring.bin      save it, to convert later
)";

std::vector<FlagGroup> capture_flags(const FormatList& formats) {
  std::vector<FlagGroup> groups = with_request_flags(
      {"Target and files",
       {
           {"gdb", "HOST:PORT", "the target's GDB server; there is no default"},
           {"timeout", "TIME", "how long to wait for the connection and for each answer; the default is 5s"},
           {"detach", "", "let the target run afterwards, even if it seemed halted before"},
           {"output", "OUT", "an output; one that ends in .bin gets the ring itself", 'o', true},
           {"to", "FORMAT", "the format of the other outputs; the default goes by their extension"},
           compress_flag(),
       }},
      formats);
  std::erase_if(groups.front().flags, [](const Flag& flag) { return flag.name == "from"; });
  return groups;
}

// A bare number is seconds.
int64_t timeout_ms_from(const Arguments& arguments) {
  std::string text = arguments.has("timeout") ? arguments.value("timeout") : "5s";
  if (!text.empty() && text.find_first_not_of("0123456789.") == std::string::npos) text += "s";
  const int64_t timeout_ms = parse_time_ns("timeout", text) / 1'000'000;
  if (timeout_ms < 1) throw UsageError("--timeout must be at least 1ms");
  return timeout_ms;
}

class Capture {
 public:
  Capture(const Arguments& arguments, FormatList formats)
      : address_(arguments.value("gdb")), formats_(std::move(formats)), request_(request_from(arguments, formats_)) {
    options_.patience = {timeout_ms_from(arguments), SignalDelay::is_signalled};
    options_.always_detach = arguments.has("detach");
    options_.warn = [this](const std::string& message) { say(fmt::format("warning: {}: {}", address_, message)); };
    for (const std::string& path : arguments.values("output"))
      (to_lower(path).ends_with(".bin") ? dump_paths_ : request_.outputs).push_back(path);
  }

  // The request with the dumps among its outputs. Throws UsageError if one would replace another file of it.
  Request with_dumps() const {
    Request whole = request_;
    for (const std::string& path : dump_paths_) {
      refuse_input_as_output(path, whole);
      refuse_same_output(path, whole.outputs);
      whole.outputs.push_back(path);
    }
    return whole;
  }

  Report run() {
    Report report;
    try {
      firmware_ = *pw_kernel::firmware_from(request_.options);
      for (const std::string& path : dump_paths_)
        dump_files_.push_back(std::make_unique<OutputFile>(path, audience_of(request_)));
      report = request_.outputs.empty() ? only_save() : convert_too();
      for (size_t i = 0; i < dump_files_.size() && !report.failed(); ++i) {
        dump_files_[i]->commit();
        report.outputs.push_back({dump_paths_[i], reader_.name, dump_.size()});
      }
    } catch (const std::exception&) {
      report.inputs.clear();
      report.fail_with_current_exception();
    }
    report.inputs = {{address_, reader_.name, dump_.size()}};
    return report;
  }

 private:
  // Returns the number of records.
  size_t fetch_dump() {
    const capture::Server server = capture::find_server(address_);
    {
      const SignalDelay delay;
      dump_ = capture::read_target_memory(
          server, {firmware_.ring_address, firmware_.ring_physical_address, firmware_.ring_size, firmware_.word_size},
          options_);
    }
    const pw_kernel::Ring ring = pw_kernel::read_ring(dump_, firmware_);
    if (!ring.needs_index) dump_.resize(firmware_.ring_size);
    for (const std::unique_ptr<OutputFile>& file : dump_files_) {
      file->write(dump_);
      file->close();
    }
    return ring.records.size();
  }

  // Whatever the ring holds is saved.
  Report only_save() {
    Report report;
    report.events = fetch_dump();
    return report;
  }

  // The conversion checks its options and opens its outputs before the target is touched. It needs a file as its
  // input, so it is given the ELF, and a reader that goes to the target instead.
  Report convert_too() {
    ReaderFormat live = reader_;
    live.read = [this](Input& /*elf*/, TraceBuilder& trace) {
      fetch_dump();
      reader_.read(*Input::from_bytes(address_, dump_), trace);
    };
    formats_.readers = {live};
    request_.from = live.name;
    request_.inputs = {firmware_.path};
    Report report = convert(request_, formats_);
    if (report.exit_code != ExitCode::kUsage && report.error.starts_with(firmware_.path + ": "))
      report.error.replace(0, firmware_.path.size(), address_);
    return report;
  }

  const std::string address_;
  const ReaderFormat reader_ = pw_kernel::reader_format();
  FormatList formats_;
  Request request_;
  capture::CaptureOptions options_;
  pw_kernel::Firmware firmware_;
  std::vector<std::string> dump_paths_;
  std::vector<std::unique_ptr<OutputFile>> dump_files_;
  std::string dump_;
};

ExitCode run_capture(const Arguments& arguments, const FormatList& formats) {
  if (!arguments.operands().empty())
    throw UsageError(
        fmt::format("capture reads a target, and takes no input such as '{}'", arguments.operands().front()));
  if (!arguments.has("gdb")) throw UsageError("no target is given; add --gdb HOST:PORT");
  if (!arguments.has("elf")) throw UsageError("no firmware is given; add --elf FILE");
  if (!arguments.has("output")) throw UsageError("no output is given; add one, such as -o out.pftrace or -o ring.bin");
  Capture session(arguments, formats);
  const Report report = with_report_file(session.with_dumps(), arguments, [&] { return session.run(); });
  say_outcome(report, verbosity_of(arguments));
  return report.exit_code;
}

}  // namespace

Command capture_command() {
  return {"capture",
          "--gdb HOST:PORT --elf FILE -o OUT [-o OUT]... [OPTIONS]",
          "Reads the trace of a live pw_kernel target, and saves or converts it.",
          kCaptureExamples,
          capture_flags,
          run_capture};
}

}  // namespace traceconv::cli
