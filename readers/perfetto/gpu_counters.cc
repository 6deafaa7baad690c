#include "readers/perfetto/gpu_counters.h"

#include <fmt/format.h>

#include "converter/base/text/text.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::GpuCounterSpec;
using pftrace::GpuSample;

constexpr size_t kMaxUnitSize = 128;
constexpr int64_t kBytesPerGpuCounter = 112;

// By number.
constexpr std::string_view kGpuUnits[] = {
    "",    "bit", "Kb",  "Mb",  "Gb",  "Tb", "Pb", "B",  "KB", "MB",  "GB",        "TB",       "PB",         "Hz",
    "kHz", "MHz", "GHz", "THz", "PHz", "ns", "us", "ms", "s",  "min", "h",         "vertex",   "pixel",      "triangle",
    "mW",  "W",   "kW",  "J",   "V",   "A",  "C",  "F",  "K",  "%",   "primitive", "fragment", "instruction"};

std::string gpu_unit(const Message& spec) {
  std::string unit;
  for (const uint32_t part : {GpuCounterSpec::kUnits, GpuCounterSpec::kPerUnits}) {
    spec.each(part, [&](const WireField& field) {
      field.each_varint([&](uint64_t number) {
        if (number == 0 || number >= std::size(kGpuUnits) || unit.size() > kMaxUnitSize) return;
        unit.append(part == GpuCounterSpec::kPerUnits ? "/" : unit.empty() ? "" : " ").append(kGpuUnits[number]);
      });
    });
  }
  return unit;
}

}  // namespace

void GpuCounters::read(std::string_view gpu_counters, int64_t time_ns, Sequence& sequence) {
  using pftrace::InternedGpuCounters;
  using Wire = pftrace::GpuCounters;
  if (type_ == TypeId::kNone)
    type_ = context_.trace.catalog.intern(RecordType{.name = "gpu_counter_event", .source_name = "gpu_counter_event"});
  const Message event(gpu_counters);
  const int32_t gpu = event.as_int32(Wire::kGpu);
  describe(event.bytes(Wire::kDescription), 0, gpu);
  uint32_t scope = 0;
  if (event.has(Wire::kDescriptionIid)) {
    InternedData::Entry* entry = sequence.state.interned.find(Table::kGpuCounters, event[Wire::kDescriptionIid]);
    if (entry == nullptr) return context_.lose(kMissingDefinition, "interned data");
    if (entry->resolved == 0) {
      entry->resolved = ++scopes_;
      const Message interned(sequence.state.interned[*entry]);
      describe(interned.bytes(InternedGpuCounters::kDescription), scopes_,
               interned.has(InternedGpuCounters::kGpu) ? interned.as_int32(InternedGpuCounters::kGpu) : gpu);
    }
    scope = entry->resolved;
  }
  event.each_message(Wire::kSamples, [&](const Message& sample) {
    if (time_ns == kNoTime) return context_.lose(kNoClock);
    Counter& known = counter(scope, sample[GpuSample::kId]);
    if (known.track == TrackId::kNone) {
      context_.lose(kMissingDefinition, "name of a GPU counter");
      known.track = track_of(fmt::format("gpu_counter({})", sample[GpuSample::kId]), {}, gpu);
    }
    add(known, sample, time_ns);
  });
}

void GpuCounters::describe(std::string_view description, uint32_t scope, int32_t gpu) {
  Message(description).each_message(pftrace::GpuDescription::kCounters, [&](const Message& spec) {
    const TrackId track = track_of(std::string(spec.bytes(GpuCounterSpec::kName)), gpu_unit(spec), gpu);
    counter(scope, spec[GpuCounterSpec::kId]) = {track, spec[GpuCounterSpec::kDirection] == GpuCounterSpec::AHEAD};
  });
}

GpuCounters::Counter& GpuCounters::counter(uint32_t scope, uint64_t id) {
  const auto [entry, is_new] = counters_.try_emplace(uint64_t{scope} << 32 | static_cast<uint32_t>(id));
  if (is_new) charge_.add(kBytesPerGpuCounter);
  return entry.value();
}

TrackId GpuCounters::track_of(std::string name, std::string_view unit, int32_t gpu) {
  if (gpu != 0) name.append(fmt::format(" (GPU {})", gpu));
  return tracks_.named({.name = name, .unit = unit});
}

// In the IR a value holds from its time on. So the first sample, whose start is not known, only gives a time.
void GpuCounters::add(const Counter& counter, const Message& sample, int64_t time_ns) {
  const bool is_double = sample.has(GpuSample::kDoubleValue);
  if (!is_double && !sample.has(GpuSample::kIntValue))
    return context_.lose(kUnknownEvent, "GPU counter without a value");
  if (!counter.looks_ahead) {
    const auto [last, is_first] = last_times_ns_.try_emplace(counter.track, time_ns);
    if (is_first) return;
    std::swap(time_ns, last->second);
  }
  context_.trace.add({.time_ns = time_ns,
                      .value = sample[is_double ? GpuSample::kDoubleValue : GpuSample::kIntValue],
                      .type = type_,
                      .track = counter.track,
                      .kind = Kind::kCounter,
                      .flags = is_double ? Event::kValueIsDouble : uint8_t{0}});
}

// The last value ends with its sample.
void GpuCounters::finish() {
  for (const auto& [track, time_ns] : last_times_ns_)
    context_.trace.add({.time_ns = time_ns, .type = type_, .track = track, .kind = Kind::kCounter});
}

}  // namespace traceconv::perfetto
