#include "readers/perfetto/android.h"

#include <fmt/format.h>

#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"
#include "readers/perfetto/typed_args.h"
#include "schemas/perfetto_numbers.h"
#include "schemas/perfetto_properties.h"

namespace traceconv::perfetto {
namespace {

using pftrace::Battery;
using pftrace::DisplayFrame;
using pftrace::FrameTimeline;
using pftrace::SurfaceFrame;

constexpr size_t kMaxOpenFrames = 1 << 16;
constexpr size_t kMaxRails = 1 << 12;

// By bit.
constexpr std::string_view kJankNames[] = {"None",
                                           "SurfaceFlinger Scheduling",
                                           "Prediction Error",
                                           "Display HAL",
                                           "SurfaceFlinger CPU Deadline Missed",
                                           "SurfaceFlinger GPU Deadline Missed",
                                           "App Deadline Missed",
                                           "Buffer Stuffing",
                                           "Unknown Jank",
                                           "SurfaceFlinger Stuffing",
                                           "Dropped Frame",
                                           "Non Animating",
                                           "App Resynced Jitter",
                                           "Display not ON",
                                           "ModeChange in progress",
                                           "PowerModeChange in progress"};
constexpr std::string_view kPresentNames[] = {"unspecified", "on time", "late", "early", "dropped", "unknown"};

constexpr std::pair<uint32_t, std::string_view> kBatteryCounters[] = {
    {Battery::kChargeUah, "charge_uah"},         {Battery::kCapacityPercent, "capacity_pct"},
    {Battery::kCurrentUa, "current_ua"},         {Battery::kAverageCurrentUa, "current.avg_ua"},
    {Battery::kEnergyUwh, "energy_counter_uwh"}, {Battery::kVoltageUv, "voltage_uv"}};

std::string jank_names(uint32_t bits) {
  std::string names;
  for (; bits != 0; bits &= bits - 1) {
    const size_t bit = std::countr_zero(bits);
    names.append(names.empty() ? "" : ", ");
    names.append(bit < std::size(kJankNames) ? std::string(kJankNames[bit]) : "bit " + std::to_string(bit));
  }
  return names;
}

// An entry of the event log has named values. The trace processor shows them in the same way.
std::string log_text(const Message& entry) {
  using pftrace::LogValue;
  std::string text(entry.bytes(pftrace::LogEntry::kMessage));
  entry.each_message(pftrace::LogEntry::kValues, [&](const Message& value) {
    text.append(text.empty() ? "" : " ").append(value.bytes(LogValue::kName)).append("=");
    if (value.has(LogValue::kStringValue)) {
      text.append("\"").append(value.bytes(LogValue::kStringValue)).append("\"");
    } else if (value.has(LogValue::kIntValue)) {
      text.append(std::to_string(value.as_int(LogValue::kIntValue)));
    } else if (value.has(LogValue::kFloatValue)) {
      text.append(fmt::format("{:f}", std::bit_cast<float>(static_cast<uint32_t>(value[LogValue::kFloatValue]))));
    }
  });
  return text;
}

}  // namespace

// A frame is an async slice that is named by its vsync token.
void Android::read_frame(std::string_view frame_timeline_event, int64_t time_ns) {
  Event row{.time_ns = time_ns, .type = type_named("frame_timeline_event")};
  for (WireReader in(frame_timeline_event); in.more();) {
    const WireField field = in.next();
    if (field.number > FrameTimeline::kEnd) return context_.lose_numbered(kUnknownEvent, "frame event", field.number);
    const uint64_t cookie = Message(field.bytes)[DisplayFrame::kCookie];
    row.value = hash_pair(cookie, pftrace::TracePacket::kFrameTimeline);
    if (field.number != FrameTimeline::kEnd) return begin_frame(field, row);

    const auto open = open_frames_.find(row.value);
    if (open == open_frames_.end()) return context_.lose(kMissingDefinition, "start of a frame");
    row.kind = Kind::kAsyncEnd;
    row.track = open->second;
    open_frames_.erase(open);
    trace_.add(row);
  }
}

void Android::begin_frame(const WireField& start, Event row) {
  const Message frame(start.bytes);
  const bool is_surface = start.number >= FrameTimeline::kExpectedSurface;
  const bool is_actual = start.number == FrameTimeline::kActualDisplay || start.number == FrameTimeline::kActualSurface;
  attributes_.clear();
  add_async_track(attributes_, is_actual ? "Actual Timeline" : "Expected Timeline");
  if (is_surface) {
    add_arg(attributes_, "display_frame_token").integer(frame.as_int(SurfaceFrame::kDisplayToken));
    write_text(add_arg(attributes_, "layer_name"), frame.bytes(SurfaceFrame::kLayer));
  }
  if (is_actual) {
    const uint64_t present = frame[is_surface ? SurfaceFrame::kPresentType : DisplayFrame::kPresentType];
    add_arg(attributes_, "present_type")
        .string(present < std::size(kPresentNames) ? kPresentNames[present] : "unknown");
    add_arg(attributes_, "on_time_finish")
        .boolean(frame[is_surface ? SurfaceFrame::kOnTime : DisplayFrame::kOnTime] != 0);
    add_arg(attributes_, "jank_type").string(jank_names(frame[is_surface ? SurfaceFrame::kJank : DisplayFrame::kJank]));
  }
  row.kind = Kind::kAsyncBegin;
  row.track = trace_.threads.process_track(frame.as_int32(is_surface ? SurfaceFrame::kPid : DisplayFrame::kPid));
  if (open_frames_.size() == kMaxOpenFrames) open_frames_.clear();
  open_frames_[row.value] = row.track;
  trace_.add(row, {.name = std::to_string(frame.as_int(DisplayFrame::kToken)), .attributes = attributes_.view()});
}

void Android::read_log(std::string_view android_log, Sequence& sequence) {
  namespace key = perfetto_property;
  using pftrace::LogEntry;
  const Message log(android_log);
  const uint64_t failed = Message(log.bytes(pftrace::AndroidLog::kTotals))[pftrace::LogTotals::kFailed];
  if (failed != 0) context_.lose(kRecorderLost, "log entries", std::min<uint64_t>(failed, UINT32_MAX));
  Event row{.type = type_named(key::kLogEvent)};
  log.each_message(pftrace::AndroidLog::kEntries, [&](const Message& entry) {
    row.time_ns =
        context_.clocks.resolve(pftrace::ClockSnapshot::REALTIME, entry[LogEntry::kTimestamp], sequence.clocks);
    if (row.time_ns == kNoTime) return context_.lose(kNoClock);
    row.track = tracks_.thread(entry.as_int32(LogEntry::kPid), entry.as_int32(LogEntry::kTid));
    attributes_.clear();
    write_text(add_arg(attributes_, key::kLogMessage), log_text(entry));
    add_arg(attributes_, key::kLogPriority).integer(entry.as_int32(LogEntry::kPriority));
    add_arg(attributes_, key::kLogBuffer).integer(entry.as_int32(LogEntry::kBuffer));
    add_arg(attributes_, key::kUid).integer(entry.as_int32(LogEntry::kUid));
    trace_.add(row, {.name = repair_utf8(entry.bytes(LogEntry::kTag)), .attributes = attributes_.view()});
  });
}

void Android::read_battery(std::string_view bytes, int64_t time_ns) {
  const Message battery(bytes);
  std::string prefix = "batt.";
  if (battery.has(Battery::kName)) prefix.append(battery.bytes(Battery::kName)).append(".");
  Event row{.time_ns = time_ns, .type = type_named("battery"), .kind = Kind::kCounter};
  for (const auto& [field, name] : kBatteryCounters) {
    if (!battery.has(field)) continue;
    const bool is_float = field == Battery::kCapacityPercent;
    const double real = std::bit_cast<float>(static_cast<uint32_t>(battery[field]));
    row.track = tracks_.named({.name = std::string(prefix).append(name)});
    row.value = is_float ? std::bit_cast<uint64_t>(real) : battery[field];
    row.flags = is_float ? Event::kValueIsDouble : 0;
    trace_.add(row);
  }
}

void Android::read_power_rails(std::string_view bytes, int64_t time_ns) {
  using pftrace::RailEnergy;
  const Message rails(bytes);
  rails.each_message(pftrace::PowerRails::kRails, [&](const Message& rail) {
    if (rails_.size() == kMaxRails) throw MalformedMessage("the trace has more than 4096 power rails");
    const std::string name = std::string("power.").append(rail.bytes(pftrace::Rail::kName)).append("_uws");
    rails_[rail[pftrace::Rail::kIndex]] = tracks_.named({.name = name});
  });
  Event row{.type = type_named("power_rails"), .kind = Kind::kCounter};
  rails.each_message(pftrace::PowerRails::kReadings, [&](const Message& reading) {
    const auto rail = rails_.find(reading[RailEnergy::kIndex]);
    if (rail == rails_.end()) return context_.lose(kMissingDefinition, "power rail");
    const int64_t boottime_ns = saturating_mul(reading.as_int(RailEnergy::kTimeMs), 1'000'000);
    row.time_ns = boottime_ns != 0 ? context_.clocks.implied(pftrace::ClockSnapshot::BOOTTIME, boottime_ns) : time_ns;
    if (row.time_ns == kNoTime) return context_.lose(kNoClock);
    row.track = rail->second;
    row.value = reading[RailEnergy::kEnergyUws];
    trace_.add(row);
  });
}

}  // namespace traceconv::perfetto
