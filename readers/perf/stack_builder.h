#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "converter/symbols/unwind/unwinder.h"
#include "readers/perf/frame_cache.h"

namespace traceconv::perf {

// Makes a stack from whatever a sample has: a callchain, a branch stack, a stack copy or an address alone.
// Each worker has its own.
class StackBuilder {
 public:
  StackBuilder(const Recording& recording, const Machine& machine, TraceBuilder& trace, RecentFrames& recent);

  // Leaf first, and valid until the next call.
  std::span<const FrameId> build(const Attr& attr, const Sample& sample, const AddressSpace& space, Moment moment) {
    const bool is_flat = sample.callchain.empty() && sample.branches.empty() && sample.user_registers.empty();
    const bool is_in_kernel = sample.mode == CpuMode::kKernel;
    if (!is_flat || sample.ip == 0 || (!is_in_kernel && sample.mode != CpuMode::kUser)) {
      return build_any(attr, sample, space, moment);
    }
    cookie_.reset();
    only_frame_ = leaf(is_in_kernel, sample.ip, space, moment);
    return {&only_frame_, 1};
  }
  FrameId leaf(bool is_in_kernel, uint64_t address, const AddressSpace& space, Moment moment) {
    return cache_.find(is_in_kernel ? kernel_ : space, address, false, moment);
  }
  std::span<const FrameId> build_deferred(ArrayView<uint64_t> addresses, const AddressSpace& space, Moment moment);

  // If the last stack's user frames were deferred, what identifies the record that has them.
  std::optional<uint64_t> cookie() const { return cookie_; }

  [[gnu::always_inline]] void prefetch(uint64_t leaf) const { cache_.prefetch(leaf); }
  // Call it before the bytes of earlier samples go away.
  void forget_samples() { callers_ = previous_callers_ = {}; }
  // Counts the unwinds that have stopped early since the last call.
  void report_unwinding();

 private:
  // The user frames of the previous callchain, without its leaf.
  struct Callers {
    const AddressSpace* space = nullptr;
    std::string_view addresses;
    Interval moments;
  };

  std::span<const FrameId> build_any(const Attr& attr, const Sample& sample, const AddressSpace& space, Moment moment);
  void start(const AddressSpace& space, Moment moment);
  void add_callchain(ArrayView<uint64_t> chain, CpuMode mode, bool user_leaf_only);
  size_t add_user_chain(ArrayView<uint64_t> chain, size_t from);
  void put_precise_leaf(const Sample& sample);
  void add_branch_stack(const Sample& sample);
  void unwind(const Attr& attr, const Sample& sample);
  void add(CpuMode mode, uint64_t address, bool is_return);

  const AddressSpace& kernel_;
  TraceBuilder& trace_;
  const std::string& architecture_;
  FrameCache cache_;

  const AddressSpace* space_ = nullptr;
  Moment moment_ = 0;
  FrameId only_frame_ = FrameId::kNone;
  std::vector<FrameId> frames_;
  bool has_user_frames_ = false;
  std::optional<uint64_t> cookie_;
  Callers callers_;
  Callers previous_callers_;
  std::vector<FrameId> previous_frames_;

  std::unique_ptr<symbols::Unwinder> unwinder_;
  std::vector<symbols::UnwoundFrame> unwound_;
  std::array<uint64_t, 256> unwind_stops_{};  // By UnwindStop.
  uint64_t not_unwound_ = 0;
};

}  // namespace traceconv::perf
