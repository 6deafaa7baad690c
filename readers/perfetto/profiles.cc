#include "readers/perfetto/profiles.h"

#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"
#include "converter/ir/value.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::ClockSnapshot;
using pftrace::HeapDump;
using pftrace::HeapProfile;
using pftrace::HeapSample;
using pftrace::PerfSample;
using pftrace::Timebase;

constexpr size_t kMaxStreamedSamples = 1 << 20;

// perf's names for the recorder's counters. It samples cpu-clock unless told otherwise.
constexpr std::string_view kTimebaseNames[] = {"cpu-clock",
                                               "cpu-clock",
                                               "page-faults",
                                               "task-clock",
                                               "context-switches",
                                               "cpu-migrations",
                                               "minor-faults",
                                               "major-faults",
                                               "alignment-faults",
                                               "emulation-faults",
                                               "cycles",
                                               "instructions",
                                               "cache-references",
                                               "cache-misses",
                                               "branches",
                                               "branch-misses",
                                               "bus-cycles",
                                               "stalled-cycles-frontend",
                                               "stalled-cycles-backend",
                                               "ref-cycles"};

std::string timebase_name(const Message& timebase) {
  std::string_view name = timebase.bytes(Timebase::kName);
  if (name.empty()) name = Message(timebase.bytes(Timebase::kTracepoint)).bytes(pftrace::TimebaseTracepoint::kName);
  const uint64_t counter = timebase[Timebase::kCounter];
  if (name.empty()) name = counter < std::size(kTimebaseNames) ? kTimebaseNames[counter] : "unknown-counter";
  return repair_utf8(name);
}

}  // namespace

TypeId Profiles::add_type(RecordType type) {
  if (main_type_.empty() && !type.is_aggregate) main_type_ = type.source_name;
  type.is_main = type.source_name == main_type_;
  const TypeId id = trace_.catalog.intern(type);
  trace_.catalog.info.list_sample_type(id);
  return id;
}

void Profiles::set_sample_type(IncrementalState& state) {
  const Message timebase(state.timebase);
  const std::string name = timebase_name(timebase);
  const bool is_clock = name.starts_with("cpu-clock") || name.starts_with("task-clock");
  const uint64_t frequency = timebase[Timebase::kFrequency];
  const auto interval_ns = static_cast<int64_t>(frequency != 0 ? 1'000'000'000 / frequency : 0);
  const bool is_cycles = name.starts_with("cycles") || name.starts_with("cpu-cycles");
  state.sample_type =
      add_type({.name = name,
                .source_name = name,
                .metric = is_clock ? Metric{MetricKind::kDuration, "cpu", "nanoseconds"}
                                   : Metric{MetricKind::kCount, name, "count", is_cycles ? interval_ns : 0}});
  // The kernel turns the frequency of a clock into a fixed period.
  state.sample_period = is_clock && frequency != 0 ? interval_ns : timebase[Timebase::kPeriod];
}

void Profiles::read_perf_sample(std::string_view bytes, int64_t time_ns, Sequence& sequence) {
  const Message sample(bytes);
  IncrementalState& state = sequence.state;
  if (const uint64_t lost = std::min<uint64_t>(sample[PerfSample::kRecordsLost], UINT32_MAX); lost != 0) {
    trace_.catalog.info.lost_events += lost;
    return context_.lose(kRecorderLost, "perf samples", lost);
  }

  Event row{.time_ns = time_ns, .kind = Kind::kSample};
  if (sample.has(PerfSample::kCpu)) row.cpu = std::min<uint64_t>(sample[PerfSample::kCpu], Event::kNoCpu);
  uint32_t& cpu_count = trace_.catalog.info.cpu_count;
  if (row.cpu != Event::kNoCpu) cpu_count = std::max(cpu_count, row.cpu + 1U);
  if (sample.has(PerfSample::kTimebaseCount)) {
    const uint64_t total = sample[PerfSample::kTimebaseCount];
    uint64_t& earlier = sequence.timebase_totals[row.cpu];
    if (total >= earlier) {
      row.value = total - std::exchange(earlier, total);
      row.flags = Event::kHasValue;
    }
  }
  if (sample.has(PerfSample::kSkipReason)) return context_.lose(kSampleSkipped);
  if (!sample.has(PerfSample::kTid)) return context_.lose(kBookkeeping, "profiler event");
  if (sample.has(PerfSample::kUnwindError)) context_.lose(kUnwindError);
  if (sample.has(PerfSample::kFollowerCounts)) context_.lose(kUnknownField, "PerfSample follower counts");

  if (state.sample_type == TypeId::kNone) set_sample_type(state);
  if (state.sample_period != 0) {
    row.value = state.sample_period;
    row.flags = Event::kHasValue;
  }
  row.type = state.sample_type;
  row.track = tracks_.thread(sample.as_int32(PerfSample::kPid), sample.as_int32(PerfSample::kTid));
  const uint64_t callstack = sample[PerfSample::kCallstackIid];
  trace_.add(row, {.stack = callstack != 0 ? stacks_.of_callstack(sequence, callstack) : std::span<const FrameId>()});
}

void Profiles::read_streaming_profile(std::string_view bytes, int64_t packet_time_ns, Sequence& sequence) {
  using pftrace::StreamingProfile;
  std::vector<int64_t> deltas_us;
  each_field(bytes, StreamingProfile::kTimeDeltasUs, [&](const WireField& field) {
    field.each_varint([&](uint64_t delta) {
      if (deltas_us.size() == kMaxStreamedSamples) throw MalformedMessage("a packet has more than 1048576 samples");
      deltas_us.push_back(static_cast<int64_t>(delta));
    });
  });
  if (!sequence.time_us && packet_time_ns == kNoTime) return context_.lose(kNoClock, deltas_us.size());
  if (streaming_type_ == TypeId::kNone) {
    streaming_type_ = add_type({.name = "cpu_profile", .source_name = "cpu_profile"});
  }

  Event row{.type = streaming_type_, .track = sequence.thread, .kind = Kind::kSample};
  if (row.track == TrackId::kNone) row.track = trace_.threads.global_track();
  row.time_ns = packet_time_ns;
  size_t index = 0;
  each_field(bytes, StreamingProfile::kCallstackIids, [&](const WireField& field) {
    field.each_varint([&](uint64_t iid) {
      if (index == deltas_us.size()) throw MalformedMessage("a profile has more stacks than times");
      const int64_t delta_us = deltas_us[index++];
      if (sequence.time_us) {
        sequence.time_us = saturating_add(*sequence.time_us, delta_us);
        row.time_ns = context_.clocks.implied(ClockSnapshot::MONOTONIC, saturating_mul(*sequence.time_us, 1000));
      } else {
        row.time_ns = saturating_add(row.time_ns, saturating_mul(delta_us, 1000));
      }
      trace_.add(row, {.stack = stacks_.of_callstack(sequence, iid)});
    });
  });
}

void Profiles::read_heap_profile(std::string_view bytes, Sequence& sequence) {
  const Message profile(bytes);
  constexpr std::pair<uint32_t, Table> kOldTables[] = {{HeapProfile::kStrings, Table::kOldProfileStrings},
                                                       {HeapProfile::kFrames, Table::kFrames},
                                                       {HeapProfile::kCallstacks, Table::kCallstacks},
                                                       {HeapProfile::kMappings, Table::kMappings}};
  for (const auto& old : kOldTables) {
    profile.each(old.first, [&](const WireField& entry) { sequence.state.interned.add(old.second, entry.bytes); });
  }
  profile.each(HeapProfile::kDumps, [&](const WireField& dump) { sequence.state.heap_dumps.put_sized(dump.bytes); });
  if (profile[HeapProfile::kContinued] == 0) finish_heap_profile(sequence);
}

void Profiles::finish_heap_profile(Sequence& sequence) {
  const Buffer dumps = std::exchange(sequence.state.heap_dumps, {});
  for (ValueReader in(dumps.view()); in.more();) read_heap_dump(Message(in.key()), sequence);
}

std::array<TypeId, 4> Profiles::heap_types(std::string_view heap) {
  const std::string provider = heap.empty() ? "heap" : repair_utf8(heap);
  const auto type = [&](const char* name, MetricKind kind, const char* unit) {
    return add_type(
        {.provider = provider, .name = name, .source_name = name, .metric = {kind, name, unit}, .is_aggregate = true});
  };
  // Profiles show the first that is not blank, and Perfetto opens a heap at the bytes in use.
  const TypeId inuse_space = type(kBytesInUse, MetricKind::kBytes, "bytes");
  const TypeId alloc_space = type(kAllocatedBytes, MetricKind::kBytes, "bytes");
  return {type(kAllocatedObjects, MetricKind::kCount, "count"), alloc_space,
          type(kObjectsInUse, MetricKind::kCount, "count"), inuse_space};
}

// A row is the change since the last dump, so the rows up to any time add up to the heap at that time.
void Profiles::read_heap_dump(const Message& dump, Sequence& sequence) {
  if ((dump[HeapDump::kBufferOverran] | dump[HeapDump::kBufferCorrupted] | dump[HeapDump::kHitGuardrail]) != 0) {
    context_.lose(kRecorderLost, "the end of a heap profile");
  }
  const std::array<TypeId, 4> types = heap_types(dump.bytes(HeapDump::kHeapName));
  const uint64_t heap = hash_pair(hash_pair(sequence.id, dump[HeapDump::kPid]), index_of(types[0]));
  Event row{.time_ns = context_.clocks.implied(ClockSnapshot::MONOTONIC_COARSE, dump.as_int(HeapDump::kTimestamp)),
            .track = trace_.threads.process_track(dump.as_int32(HeapDump::kPid)),
            .kind = Kind::kSample,
            .flags = Event::kHasValue};

  dump.each_message(HeapDump::kSamples, [&](const Message& sample) {
    const bool is_peak = sample.has(HeapSample::kPeakBytes);  // A dump of the heap at its largest.
    const int64_t count = sample.as_int(is_peak ? HeapSample::kPeakCount : HeapSample::kAllocations);
    const int64_t bytes = sample.as_int(is_peak ? HeapSample::kPeakBytes : HeapSample::kAllocatedBytes);
    const HeapValues totals{count, bytes, saturating_sub(count, sample.as_int(HeapSample::kFrees)),
                            saturating_sub(bytes, sample.as_int(HeapSample::kFreedBytes))};
    const uint64_t iid = sample[HeapSample::kCallstackIid];
    const std::span<const FrameId> stack = stacks_.of_callstack(sequence, iid);
    HeapValues& earlier = heap_totals_[hash_pair(hash_pair(heap, iid), hash_bytes(bytes_of(stack)))];
    charge_.set(heap_totals_.size() * 3 * sizeof(HeapValues));
    // The recorder forgets a stack whose memory has all been freed, and then counts from 0 again.
    if (!is_peak && (totals[0] < earlier[0] || totals[1] < earlier[1])) earlier[0] = earlier[1] = 0;
    for (size_t i = 0; i < totals.size(); ++i) {
      row.type = types[i];
      row.value = saturating_sub(totals[i], std::exchange(earlier[i], totals[i]));
      if (row.value != 0) trace_.add(row, {.stack = stack});
    }
  });
}

}  // namespace traceconv::perfetto
