// The library's side of include/traceconv/traceconv.h.

#include "app/cli/command.h"
#include "app/cli/plugin_flags.h"
#include "app/cli/request_flags.h"
#include "app/cli/run_request.h"
#include "app/formats/builtin.h"

#define TRACECONV_IMPLEMENTATION
#include "include/traceconv/traceconv.h"

namespace traceconv {
namespace {

constexpr int kCancelledStatus = 5;

Report run_flags(const std::vector<std::string>& flags, OnProgress on_progress) {
  FormatList formats = builtin_formats();
  const cli::Arguments arguments(flags, cli::flags_of(cli::convert_command(), formats));
  cli::add_plugins(arguments, cli::Verbosity::kQuiet, formats);
  Request request = cli::request_from(arguments, formats);
  request.inputs = arguments.operands();
  request.outputs = arguments.values("output");
  request.count_frames = true;
  request.survey = request.outputs.empty();
  request.on_progress = std::move(on_progress);
  return cli::with_report_file(request, arguments, [&] { return convert(request, formats); });
}

}  // namespace
}  // namespace traceconv

int traceconv_run_v1(const char* const* flags, size_t flag_count, void* context,
                     int (*on_progress)(void*, int, double, uint64_t),
                     void (*on_field)(void*, const char*, const char*, size_t, uint64_t)) {
  traceconv::Report report;
  try {
    report = traceconv::run_flags({flags, flags + flag_count}, [&](const traceconv::Progress& progress) {
      return on_progress(context, static_cast<int>(progress.phase), progress.fraction, progress.events) != 0;
    });
  } catch (const std::exception&) {
    report.fail_with_current_exception();
  }
  const auto send = [&](const char* key, std::string_view text, uint64_t number = 0) {
    on_field(context, key, text.data(), text.size(), number);
  };
  send("error", report.error);
  send("events", "", report.events);
  send("filtered", "", report.filtered);
  for (const auto& [name, count] : report.by_type) send("type", name, count);
  for (const traceconv::Report::File& output : report.outputs) send("output", output.path, output.bytes);
  for (const traceconv::Loss& loss : report.losses) {
    send("loss", loss.id, loss.count);
    send("loss_message", describe(loss));
  }
  send("json", to_json(report));
  return report.cancelled ? traceconv::kCancelledStatus : static_cast<int>(report.exit_code);
}
