#include "app/cli/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "app/cli/loss_lines.h"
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

std::string describe_output(const Report::File& output) {
  std::string about = show_size(output.bytes);
  if (!output.event.empty()) about += ", " + output.event;
  if (!output.unit.empty() && output.unit != output.event) about += " in " + output.unit;
  return fmt::format("{} ({})", output.path == "-" ? "<stdout>" : output.path, about);
}

void say_written(const Report& report, size_t hidden_notes) {
  constexpr size_t kOutputsShown = 6;
  const std::vector<Report::File>& outputs = report.outputs;
  std::string text = fmt::format("read {} event{}", show_count(report.events), report.events == 1 ? "" : "s");
  if (report.filtered != 0) text += fmt::format(", {} of them outside the selection", show_count(report.filtered));
  text += outputs.empty() ? "; wrote nothing" : "; wrote ";
  const size_t shown = std::min(outputs.size(), kOutputsShown);
  for (size_t i = 0; i < shown; ++i) {
    text += (i == 0 ? "" : ", ") + describe_output(outputs[i]);
    const bool is_last = i + 1 == shown;
    if (is_last && outputs.size() > shown) text += fmt::format(" and {} more", outputs.size() - shown);
    if (!outputs[i].viewer.empty() && (is_last || outputs[i + 1].viewer != outputs[i].viewer))
      text += " for " + outputs[i].viewer;
  }
  if (hidden_notes != 0) text += fmt::format("; --verbose adds {} note{}", hidden_notes, hidden_notes == 1 ? "" : "s");
  say(text);
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw errno_error("<stdout>", "write");
  }
}

void say(std::string_view message) { to_standard_error(fmt::format("traceconv: {}\n", printable(message))); }

Verbosity verbosity_of(const Arguments& arguments) {
  if (arguments.has("quiet")) return Verbosity::kQuiet;
  return arguments.has("verbose") ? Verbosity::kVerbose : Verbosity::kNormal;
}

void say_outcome(const Report& report, Verbosity verbosity, bool says_nothing_written) {
  const std::string subject =
      report.inputs.size() == 1 && report.inputs[0].path != "-" ? report.inputs[0].path + ": " : "";
  for (const Loss& loss : report.losses) {
    const bool is_damage = loss.severity == Severity::kDamage;
    if (verbosity == Verbosity::kVerbose) {
      say((is_damage ? subject : "") + full_loss_line(loss));
    } else if (is_damage) {
      say(subject + damage_line(loss));
    }
  }
  const Warnings warnings = verbosity == Verbosity::kNormal ? warnings_of(report) : Warnings();
  for (const std::string& line : warnings.lines) say(line);
  if (report.failed()) {
    say_error(report);
  } else if (verbosity != Verbosity::kQuiet && (says_nothing_written || !report.outputs.empty())) {
    say_written(report, warnings.hidden_notes);
  }
}

void say_error(const Report& failure) {
  for (const std::string& line : failure.error_details) say("| " + line);
  say(failure.error);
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
