#include "readers/perf_script/description.h"

#include <algorithm>

#include "converter/analysis/kernel/syscall_names.h"
#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"
#include "readers/common/linux/scan.h"

namespace traceconv::perf_script {
namespace {

constexpr int64_t kOneSecondNs = 1'000'000'000;
constexpr size_t kMaxDescribedEvents = 4096;
constexpr size_t kLongestEventName = 1024;

constexpr std::pair<std::string_view, std::string_view> kProperties[] = {{"perf version", "recorder_version"},
                                                                         {"cmdline", kRecorderCommand},
                                                                         {"os release", "kernel_release"},
                                                                         {"arch", kArchitecture},
                                                                         {"cpudesc", "cpu"}};

// "monotonic (1)"
std::optional<Clock> clock_named(std::string_view text) {
  if (text.ends_with("(0)")) return Clock::kRealtime;
  if (text.ends_with("(1)")) return Clock::kMonotonic;
  if (text.ends_with("(4)")) return Clock::kMonotonicRaw;
  return text.ends_with("(7)") ? std::optional(Clock::kBoottime) : std::nullopt;
}

// "2026-01-31 12:00:00.000001 = 1769860800.000001 (TOD) = 1060.263275976 (monotonic)"
std::optional<int64_t> wall_offset_in(std::string_view text) {
  text = scan::after(text, "= ");
  const std::optional<int64_t> wall_ns = scan::take_decimal(text, kOneSecondNs);
  text = scan::after(text, "= ");
  const std::optional<int64_t> own_ns = scan::take_decimal(text, kOneSecondNs);
  return wall_ns && own_ns ? std::optional(*wall_ns - *own_ns) : std::nullopt;
}

}  // namespace

void Description::add_comments(std::string_view lines) {
  while (!lines.empty()) {
    std::string_view line = scan::take_until(lines, '\n');
    scan::take_prefix(line, "#");
    const std::string_view key = trim(scan::take_until(line, ':'));
    const std::string_view value = trim(line);
    if (key == "event") add_event(value);
    if (key == "hostname") hostname_ = repair_utf8(value);
    if (key == "nrcpus avail") cpu_count_ = scan::number<uint16_t>(value).value_or(0);
    if (key == "clockid") clock_ = clock_named(value);
    if (key == "reference time") wall_offset_ns_ = wall_offset_in(value);
    for (const auto& [printed, property] : kProperties) {
      if (key == printed && !value.empty()) properties_[property] = repair_utf8(value);
    }
  }
}

// "name = cycles, , size = 128, { sample_period, sample_freq } = 4000, freq = 1, ..."
void Description::add_event(std::string_view text) {
  if (!scan::take_prefix(text, "name = ") || events_.size() == kMaxDescribedEvents) return;
  std::string_view rate = scan::after(text, "sample_freq } = ");
  const int64_t frequency = scan::contains(text, ", freq = 1") ? scan::take_number<int64_t>(rate).value_or(0) : 0;
  events_.push_back({std::string(text.substr(0, std::min(text.find(", "), kLongestEventName))),
                     frequency > 0 ? kOneSecondNs / frequency : 0});
}

void Description::describe(TraceInfo& info) const {
  if (info.clocks.empty()) {
    if (clock_) info.clocks.push_back({*clock_, 0});
    if (wall_offset_ns_ && clock_ != Clock::kRealtime) info.clocks.push_back({Clock::kRealtime, *wall_offset_ns_});
    info.is_on_sched_clock = info.clocks.empty();
  }
  if (info.hostname.empty()) info.hostname = hostname_;
  info.cpu_count = std::max<uint32_t>(info.cpu_count, cpu_count_);
  Buffer attributes;
  for (const auto& [key, text] : properties_) {
    if (!find_property(info.attributes, key)) add_attribute(attributes, AttributeKind::kProperty, key).string(text);
  }
  info.attributes += attributes.view();
}

}  // namespace traceconv::perf_script
