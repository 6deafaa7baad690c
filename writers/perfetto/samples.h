// Writes samples as perf samples, a sequence for each type.
#pragma once

#include <deque>

#include "converter/analysis/profile/weight_spread.h"
#include "writers/perfetto/descriptors.h"
#include "writers/perfetto/stack_table.h"

namespace traceconv::perfetto_writer {

class Samples {
 public:
  Samples(const Workspace& workspace, Descriptors& descriptors, PageSink& sink, bool with_debug_info)
      : workspace_(workspace),
        descriptors_(descriptors),
        sink_(sink),
        with_debug_info_(with_debug_info),
        charge_(workspace.budget, "interned stacks") {}

  void add(const Event& sample, int64_t time_ns);
  void finish();

 private:
  struct Sequence {
    uint32_t id;
    StackTable stacks;
    tsl::robin_map<uint16_t, uint64_t, NumberHash> totals{};  // Of the weights, by CPU.
    uint32_t generation = 0;                                  // Its state is void if this is not the present one.
  };

  std::span<const FrameId> stack_of(const Event& sample);
  Sequence& sequence_of(TypeId type);
  void restart(Sequence& sequence, const RecordType& type);
  void forget_stacks();

  Workspace workspace_;
  Descriptors& descriptors_;
  PageSink& sink_;
  bool with_debug_info_;
  MemoryCharge charge_;
  std::deque<Sequence> sequences_;
  IdMap<TypeId, Sequence*> by_type_;
  Sequence* thread_samples_ = nullptr;  // Of both of .NET's types. The leaf frame tells what their one field does.
  std::vector<FrameId> marked_;         // That frame, then a stack.
  Buffer interned_;
  FrameId no_stack_ = FrameId::kNone;
  uint32_t generation_ = 1;
  size_t entries_ = 0;  // Both count what all sequences have interned in this generation.
  size_t interned_bytes_ = 0;
  WeightSpread spread_;
  WeightSpread jitter_;  // Of the samples that were taken at even steps.
  uint64_t negative_ = 0;
};

}  // namespace traceconv::perfetto_writer
