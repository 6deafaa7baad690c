#include "app/cli/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "app/cli/quantities.h"
#include "converter/base/clock.h"
#include "converter/base/text/text.h"

namespace traceconv::cli {
namespace {

constexpr int64_t kRedrawMs = 100;
constexpr std::string_view kEraseLine = "\r\x1b[K";

// A closed standard error must not fail the conversion.
void to_standard_error(std::string_view text) { static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr)); }

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void say_written(const Report& report) {
  constexpr size_t kOutputsShown = 6;
  std::string events = fmt::format("read {} event{}", show_count(report.events), report.events == 1 ? "" : "s");
  if (report.filtered != 0) events += fmt::format(", {} of them outside the selection", show_count(report.filtered));
  std::string files;
  for (size_t i = 0; i < std::min(report.outputs.size(), kOutputsShown); ++i) {
    const Report::File& output = report.outputs[i];
    std::string about = show_size(output.bytes);
    if (!output.event.empty()) about += ", " + output.event;
    if (!output.unit.empty() && output.unit != output.event) about += " in " + output.unit;
    files += fmt::format("{}{} ({})", i == 0 ? "" : ", ", output.path == "-" ? "<stdout>" : output.path, about);
  }
  if (report.outputs.size() > kOutputsShown)
    files += fmt::format(" and {} more", report.outputs.size() - kOutputsShown);
  say(fmt::format("{}; wrote {}", events, files.empty() ? "nothing" : files));
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw errno_error("<stdout>", "write");
  }
}

void say(std::string_view message) { to_standard_error(fmt::format("traceconv: {}\n", printable(message))); }

std::string describe_loss_line(const Loss& loss) {
  constexpr std::string_view kLabels[] = {"note", "warning", "damaged"};
  const std::string place = loss.first_offset ? fmt::format(", first at byte {}", *loss.first_offset) : "";
  return fmt::format("{}: {} [{}: {}{}]", kLabels[static_cast<size_t>(loss.severity)], describe(loss), loss.id,
                     show_count(loss.count), place);
}

void say_outcome(const Report& report, bool quiet, bool says_nothing_written) {
  const std::string subject =
      report.inputs.size() == 1 && report.inputs[0].path != "-" ? report.inputs[0].path + ": " : "";
  for (const Loss& loss : report.losses) {
    if (loss.severity == Severity::kDamage) {
      say(subject + describe_loss_line(loss));
    } else if (!quiet) {
      say(describe_loss_line(loss));
    }
  }
  if (report.failed()) {
    say(report.error);
  } else if (!quiet && (says_nothing_written || !report.outputs.empty())) {
    say_written(report);
  }
}

ProgressBar::ProgressBar(bool wanted) : enabled_(wanted && can_redraw()), due_ms_(monotonic_ms() + kRedrawMs) {}

void ProgressBar::show(std::string_view activity, double fraction, uint64_t count, std::string_view things) {
  constexpr size_t kCells = 30;
  if (!enabled_ || monotonic_ms() < due_ms_) return;
  due_ms_ = monotonic_ms() + kRedrawMs;
  visible_ = true;
  std::string bar;
  if (fraction >= 0) {
    fraction = std::min(fraction, 1.0);
    bar = fmt::format("[{:{}}] {:3.0f}% ", std::string(static_cast<size_t>(fraction * kCells), '#'), kCells,
                      fraction * 100);
  }
  to_standard_error(fmt::format("{}{:8} {}{} {}", kEraseLine, activity, bar, show_count(count), things));
}

void ProgressBar::erase() {
  if (std::exchange(visible_, false)) to_standard_error(kEraseLine);
}

}  // namespace traceconv::cli
