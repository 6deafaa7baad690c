#include "writers/perfetto/heap_dumps.h"

#include <algorithm>

#include "converter/ir/conventions.h"

namespace traceconv::perfetto_writer {
namespace {

using pftrace::HeapDump;
using pftrace::HeapProfile;
using pftrace::HeapSample;
using pftrace::TracePacket;

constexpr std::string_view kHeapMetrics[] = {kAllocatedObjects, kAllocatedBytes, kObjectsInUse, kBytesInUse};
constexpr size_t kSamplesInPacket = 4096;
constexpr size_t kInternedInPacket = 64 << 10;

}  // namespace

bool HeapDumps::add(const Event& sample, int64_t time_ns) {
  const RecordType& type = catalog_[sample.type];
  if (!type.is_aggregate || sample.depth == 0) return false;
  const size_t metric = std::ranges::find(kHeapMetrics, type.metric.name) - std::begin(kHeapMetrics);
  if (metric == std::size(kHeapMetrics)) return false;
  if (time_ns != time_ns_) flush();
  time_ns_ = time_ns;

  const int32_t pid = descriptors_.pid(catalog_[sample.track].process);
  Heap& heap = heaps_[{pid, type.provider}];
  heap.pid = pid;
  heap.name = type.provider;
  if (heap.changed.empty()) changed_.push_back(&heap);

  const size_t entries_before = stacks_.size() + heap.totals.size();
  const uint64_t callstack = stacks_.intern(sample.stack(), interned_);
  Totals& totals = heap.totals[callstack];
  charge_.add(static_cast<int64_t>((stacks_.size() + heap.totals.size() - entries_before) * 2 * sizeof(Totals)));
  totals.values[metric] = saturating_add(totals.values[metric], sample.signed_value());
  if (!std::exchange(totals.is_changed, true)) heap.changed.push_back(callstack);
  if (interned_.size() >= kInternedInPacket) write_interned();
  return true;
}

void HeapDumps::write_interned() {
  if (interned_.empty()) return;
  ProtoWriter out(sink_.packets());
  write_packet(out, kHeapSequence, [&] {
    out.number(TracePacket::kSequenceFlags,
               std::exchange(has_begun_, true) ? TracePacket::NEEDS_STATE : TracePacket::STATE_CLEARED);
    out.bytes(TracePacket::kInternedData, interned_.view());
  });
  interned_.clear();
}

void HeapDumps::flush() {
  write_interned();
  for (Heap* heap : changed_) {
    for (std::span<const uint64_t> rest = heap->changed; !rest.empty();) {
      const size_t count = std::min(rest.size(), kSamplesInPacket);
      write_dump(*heap, rest.first(count), count == rest.size() && heap == changed_.back());
      rest = rest.subspan(count);
    }
    heap->changed.clear();
  }
  changed_.clear();
}

void HeapDumps::write_dump(Heap& heap, std::span<const uint64_t> callstacks, bool is_last) {
  ProtoWriter out(sink_.packets());
  const auto write_sample = [&](uint64_t callstack) {
    Totals& totals = heap.totals[callstack];
    totals.is_changed = false;
    out.number(HeapSample::kCallstackIid, callstack);
    // A source may give only what is in use, which must have been allocated.
    const auto write_pair = [&](uint32_t allocated_field, uint32_t freed_field, int64_t allocated, int64_t in_use) {
      allocated = std::max({allocated, in_use, int64_t{0}});
      out.number(allocated_field, allocated);
      out.number(freed_field, saturating_sub(allocated, in_use));
    };
    write_pair(HeapSample::kAllocations, HeapSample::kFrees, totals.values[0], totals.values[2]);
    write_pair(HeapSample::kAllocatedBytes, HeapSample::kFreedBytes, totals.values[1], totals.values[3]);
  };
  write_packet(out, kHeapSequence, [&] {
    out.number(TracePacket::kTimestamp, time_ns_);
    out.number(TracePacket::kSequenceFlags, TracePacket::NEEDS_STATE);
    out.message(TracePacket::kHeapProfile, [&] {
      out.number(HeapProfile::kIndex, packet_count_++);
      out.number(HeapProfile::kContinued, is_last ? 0 : 1);
      out.message(HeapProfile::kDumps, [&] {
        out.number(HeapDump::kPid, heap.pid);
        out.number(HeapDump::kTimestamp, time_ns_);
        out.text(HeapDump::kHeapName, heap.name);
        for (const uint64_t callstack : callstacks) out.message(HeapDump::kSamples, [&] { write_sample(callstack); });
      });
    });
  });
}

}  // namespace traceconv::perfetto_writer
