#include "writers/perfetto/samples.h"

#include "converter/analysis/profile/weight.h"
#include "converter/ir/dotnet_events.h"
#include "converter/ir/java_events.h"

namespace traceconv::perfetto_writer {
namespace {

using pftrace::PerfSample;
using pftrace::TracePacket;

constexpr LossKind kNegativeWeight{"perfetto.negative_weight", "samples lost a weight that is below zero"};
constexpr LossKind kUnevenWeights{
    "perfetto.uneven_weights",
    "the viewer's flame graph counts samples, whose weights give other shares; a .pprof or .html output has those"};
constexpr LossKind kCountedSamples{
    "perfetto.counted_samples",
    "the viewer's flame graph counts samples; their weights are kept, and a .pprof or .html output shows those",
    Severity::kNote};

// Beyond either, interning starts afresh.
constexpr size_t kMaxInternedEntries = 200'000;
constexpr size_t kMaxInternedBytes = 12 << 20;
constexpr size_t kBytesPerEntry = 40;

// Taken at even steps of time or of allocated bytes, so that their number measures the same thing as their weights.
bool is_taken_evenly(const RecordType& type) {
  const Metric& metric = type.metric;
  return !type.is_off_cpu &&
         (metric.kind == MetricKind::kDuration || metric.kind == MetricKind::kBytes || metric.interval_ns > 0);
}

bool is_in_kernel(const Catalog& catalog, FrameId leaf) {
  const ModuleKind kind = catalog[catalog[catalog[leaf].mapping].module].kind;
  return kind == ModuleKind::kKernel || kind == ModuleKind::kKernelModule;
}

}  // namespace

void Samples::add(const Event& sample, int64_t time_ns) {
  if (entries_ > kMaxInternedEntries || interned_bytes_ > kMaxInternedBytes) forget_stacks();
  const Seat thread = descriptors_.thread_seat(sample.track);
  Sequence& sequence = sequence_of(sample.type);
  const size_t entries_before = sequence.stacks.size();
  interned_.clear();
  const std::span<const FrameId> stack = stack_of(sample);
  const uint64_t callstack = sequence.stacks.intern(stack, interned_);
  entries_ += sequence.stacks.size() - entries_before;
  interned_bytes_ += interned_.size();
  charge_.set(entries_ * kBytesPerEntry + sequences_.size() * sizeof(Sequence));

  const bool has_weight = sample.has(Event::kHasValue) && sample.signed_value() >= 0;
  negative_ += sample.has(Event::kHasValue) && !has_weight ? 1 : 0;
  const RecordType& type = workspace_.catalog[sample.type];
  const bool repeats_a_slice = type.is_off_cpu && sample.has(Event::kDerived) && type.provider == kFlightRecorder;
  if (!repeats_a_slice) (is_taken_evenly(type) ? jitter_ : spread_).add(sample);
  ProtoWriter out(sink_.packets());
  write_packet(out, sequence.id, [&] {
    out.number(TracePacket::kTimestamp, time_ns);
    out.number(TracePacket::kSequenceFlags, TracePacket::NEEDS_STATE);
    out.text(TracePacket::kInternedData, interned_.view());
    out.message(TracePacket::kPerfSample, [&] {
      if (sample.cpu != Event::kNoCpu) out.number(PerfSample::kCpu, sample.cpu);
      out.number(PerfSample::kPid, thread.pid);
      out.number(PerfSample::kTid, thread.tid);
      if (has_weight) out.number(PerfSample::kTimebaseCount, sequence.totals[sample.cpu] += sample.value);

      out.number(PerfSample::kCallstackIid, callstack);
      out.number(PerfSample::kMode, is_in_kernel(workspace_.catalog, stack[0]) ? PerfSample::KERNEL : PerfSample::USER);
    });
  });
}

// To the trace processor, a sample without a stack is an error.
std::span<const FrameId> Samples::stack_of(const Event& sample) {
  if (is_outside_managed_code(workspace_.catalog[sample.type])) {
    if (marked_.empty()) marked_.push_back(workspace_.catalog.intern_frame(kOutsideManagedCode));
    marked_.resize(1);
    marked_.insert(marked_.end(), sample.stack().begin(), sample.stack().end());
    return marked_;
  }
  if (sample.depth != 0) return sample.stack();
  if (no_stack_ == FrameId::kNone) no_stack_ = workspace_.catalog.intern_frame("[no stack]");
  return {&no_stack_, 1};
}

Samples::Sequence& Samples::sequence_of(TypeId type) {
  Sequence*& sequence = by_type_[type];
  if (sequence == nullptr && is_thread_sample(workspace_.catalog[type])) sequence = thread_samples_;
  if (sequence == nullptr) {
    const auto id = static_cast<uint32_t>(kFirstSampleSequence + sequences_.size());
    sequence = &sequences_.emplace_back(Sequence{id, StackTable(workspace_.catalog, with_debug_info_)});
    if (is_thread_sample(workspace_.catalog[type])) thread_samples_ = sequence;
  }
  if (sequence->generation != generation_) restart(*sequence, workspace_.catalog[type]);
  return *sequence;
}

void Samples::restart(Sequence& sequence, const RecordType& type) {
  sequence.generation = generation_;
  ProtoWriter out(sink_.packets());
  write_packet(out, sequence.id, [&] {
    out.number(TracePacket::kSequenceFlags, TracePacket::STATE_CLEARED);
    out.message(TracePacket::kDefaults, [&] {
      out.message(pftrace::PacketDefaults::kPerfSample, [&] {
        out.message(pftrace::PerfSampleDefaults::kTimebase,
                    [&] { out.bytes(pftrace::Timebase::kName, type.counted_name()); });
      });
    });
  });
}

void Samples::forget_stacks() {
  for (Sequence& sequence : sequences_) {
    if (sequence.generation == generation_) sequence.stacks.clear();
  }
  ++generation_;
  entries_ = interned_bytes_ = 0;
}

void Samples::finish() {
  if (weight_choice(workspace_.options) != WeightChoice::kCount) {
    workspace_.losses.add(kUnevenWeights, spread_.uneven_samples());
    workspace_.losses.add(kCountedSamples, jitter_.uneven_samples());
  }
  workspace_.losses.add(kNegativeWeight, negative_);
}

}  // namespace traceconv::perfetto_writer
