#include "readers/perf/stack_builder.h"

#include "converter/base/common_tail.h"
#include "readers/perf/loss_kinds.h"

namespace traceconv::perf {
namespace {

std::optional<CpuMode> mode_after(uint64_t marker) {
  switch (marker) {
    case kMarkerKernel:
      return CpuMode::kKernel;
    case kMarkerUser:
      return CpuMode::kUser;
    case kMarkerHypervisor:
      return CpuMode::kHypervisor;
    case kMarkerGuest:
    case kMarkerGuestKernel:
      return CpuMode::kGuestKernel;
    case kMarkerGuestUser:
      return CpuMode::kGuestUser;
    default:
      return std::nullopt;
  }
}

// A killed recording does not name its architecture, but the set of registers tells.
std::optional<symbols::Architecture> architecture_of(std::string_view name, uint64_t register_mask) {
  constexpr uint64_t kAllOfX86 = 0xff0fff;
  constexpr uint64_t kAllOfArm64 = 0x1ffffffff;
  constexpr uint64_t kArm64VectorLength = uint64_t{1} << 46;
  if (name == "x86_64" || (name.empty() && register_mask == kAllOfX86)) return symbols::Architecture::kX86_64;
  if (name == "aarch64" || name == "arm64" || (name.empty() && (register_mask & ~kArm64VectorLength) == kAllOfArm64)) {
    return symbols::Architecture::kArm64;
  }
  return std::nullopt;
}

}  // namespace

StackBuilder::StackBuilder(const Recording& recording, const Machine& machine, TraceBuilder& trace,
                           RecentFrames& recent)
    : kernel_(machine.kernel()),
      trace_(trace),
      architecture_(recording.architecture),
      cache_(machine, trace.catalog, recent) {}

inline void StackBuilder::start(const AddressSpace& space, Moment moment) {
  space_ = &space;
  moment_ = moment;
  if (callers_.space != nullptr) {
    previous_callers_ = std::exchange(callers_, {});
    frames_.swap(previous_frames_);
  }
  frames_.clear();
  has_user_frames_ = false;
  cookie_.reset();
}

std::span<const FrameId> StackBuilder::build_any(const Attr& attr, const Sample& sample, const AddressSpace& space,
                                                 Moment moment) {
  start(space, moment);
  const bool has_branch_stack = !sample.branches.empty() && (attr.branch_sample_type & kBranchCallStack) != 0;
  if (!sample.callchain.empty()) add_callchain(sample.callchain, sample.mode, has_branch_stack);
  if (attr.has(kAttrPrecise) && !frames_.empty() && sample.ip != 0) put_precise_leaf(sample);
  if (frames_.empty() && attr.samples(kSampleIp) && sample.ip != 0) {
    add(sample.mode, sample.ip, false);
    if (sample.mode == CpuMode::kUser && !has_branch_stack) has_user_frames_ = false;
  }
  if (has_branch_stack) {
    add_branch_stack(sample);
  } else if (!has_user_frames_ && !sample.user_registers.empty() && attr.samples(kSampleUserStack)) {
    unwind(attr, sample);
  }
  return frames_;
}

std::span<const FrameId> StackBuilder::build_deferred(ArrayView<uint64_t> addresses, const AddressSpace& space,
                                                      Moment moment) {
  start(space, moment);
  add_callchain(addresses, CpuMode::kUser, false);
  return frames_;
}

void StackBuilder::add_callchain(ArrayView<uint64_t> chain, CpuMode mode, bool user_leaf_only) {
  bool is_return = false;
  for (size_t i = 0; i < chain.size();) {
    const uint64_t entry = chain[i++];
    if (entry < kFirstMarker) {
      const bool is_leaf = !std::exchange(is_return, true);
      if (is_leaf && mode == CpuMode::kKernel) {
        Interval moments;
        i += cache_.add_chain(kernel_, chain, i - 1, chain.size(), moment_, moments, frames_) - 1;
      } else if (is_leaf && mode == CpuMode::kUser && !user_leaf_only) {
        i = add_user_chain(chain, i - 1);
      } else {
        add(mode, entry, !is_leaf);
        if (mode == CpuMode::kUser && user_leaf_only) return;
      }
    } else if (entry == kMarkerDeferred && i + 1 == chain.size()) {
      cookie_ = chain[i++];
    } else if (const std::optional<CpuMode> next_mode = mode_after(entry)) {
      mode = *next_mode;
      is_return = false;
    }
  }
}

// Most of the work is here. Returns the index of the next marker, or the chain's size.
size_t StackBuilder::add_user_chain(ArrayView<uint64_t> chain, size_t from) {
  has_user_frames_ = true;
  Callers callers{space_, chain.bytes().substr((from + 1) * sizeof(uint64_t))};
  // Samples in a row mostly share their outer frames.
  size_t shared = 0;
  if (previous_callers_.space == space_ && previous_callers_.moments.holds(moment_)) {
    shared = common_tail<uint64_t>(callers.addresses, previous_callers_.addresses);
    if (shared != 0) callers.moments = previous_callers_.moments;
  }
  const size_t end = chain.size() - shared;
  const size_t stop = from + cache_.add_chain(*space_, chain, from, end, moment_, callers.moments, frames_);
  if (stop != end) [[unlikely]] {
    previous_callers_ = {};
    return stop;
  }
  frames_.insert(frames_.end(), previous_frames_.end() - static_cast<ptrdiff_t>(shared), previous_frames_.end());
  callers_ = callers;
  return chain.size();
}

// The CPU notes the address of a precise event at once, but the chain starts where the interrupt arrived. By then the
// thread may have gone on, also into the kernel or out of it.
void StackBuilder::put_precise_leaf(const Sample& sample) {
  const bool is_in_kernel = sample.mode == CpuMode::kKernel;
  if (!is_in_kernel && sample.mode != CpuMode::kUser) return;
  size_t kernel_frames = 0;
  if (sample.callchain[0] == kMarkerKernel) {
    while (kernel_frames + 1 < sample.callchain.size() && sample.callchain[kernel_frames + 1] < kFirstMarker)
      ++kernel_frames;
  }
  const FrameId leaf = cache_.find(is_in_kernel ? kernel_ : *space_, sample.ip, false, moment_);
  if (!is_in_kernel) frames_.erase(frames_.begin(), frames_.begin() + static_cast<ptrdiff_t>(kernel_frames));
  if (frames_.empty() || (is_in_kernel && kernel_frames == 0 && sample.callchain[0] >= kFirstMarker)) {
    frames_.insert(frames_.begin(), leaf);
  } else {
    frames_.front() = leaf;
  }
}

// The CPU keeps the calls that have not returned: each entry's source is a call instruction.
void StackBuilder::add_branch_stack(const Sample& sample) {
  if (!has_user_frames_) add(CpuMode::kUser, sample.branches[1], false);
  for (size_t i = 0; i < sample.branches.size(); i += Sample::kWordsPerBranch) {
    if (sample.branches[i] != 0) add(CpuMode::kUser, sample.branches[i], false);
  }
}

void StackBuilder::unwind(const Attr& attr, const Sample& sample) {
  const std::optional<symbols::Architecture> architecture = architecture_of(architecture_, attr.user_registers);
  if (sample.mode >= CpuMode::kGuestKernel) return;  // The registers are the virtual machine monitor's.
  if (!architecture || sample.register_abi == Sample::kAbi32) {
    ++not_unwound_;
    return;
  }
  if (unwinder_ == nullptr) unwinder_ = std::make_unique<symbols::Unwinder>(trace_.binaries, trace_.catalog);
  const auto find_mapping = [this](uint64_t address) { return cache_.mapping_at(*space_, address, moment_); };
  const symbols::UnwindStop stop = unwinder_->unwind(
      {*architecture, attr.user_registers, sample.user_registers, sample.user_stack}, find_mapping, unwound_);
  if (stop != symbols::UnwindStop::kComplete) ++unwind_stops_[static_cast<size_t>(stop)];
  // The unwinder gives the leaf too.
  if (sample.mode == CpuMode::kUser && !unwound_.empty()) frames_.clear();
  for (const symbols::UnwoundFrame& frame : unwound_) add(CpuMode::kUser, frame.address, frame.is_return);
}

void StackBuilder::add(CpuMode mode, uint64_t address, bool is_return) {
  if (mode == CpuMode::kUnknown) {
    const bool is_in_kernel = cache_.mapping_at(kernel_, address, moment_) != MappingId::kNone;
    mode = is_in_kernel ? CpuMode::kKernel : CpuMode::kUser;
  }
  if (mode == CpuMode::kKernel) {
    frames_.push_back(cache_.find(kernel_, address, is_return, moment_));
  } else if (mode == CpuMode::kUser) {
    frames_.push_back(cache_.find(*space_, address, is_return, moment_));
    has_user_frames_ = true;
  } else {
    frames_.push_back(cache_.foreign_frame(mode, address, is_return));
  }
}

void StackBuilder::report_unwinding() {
  if (not_unwound_ != 0) {
    trace_.losses.add_named(kUnwindStopped, "only 64-bit x86 and Arm can be unwound", std::exchange(not_unwound_, 0));
  }
  for (size_t stop = 0; stop < unwind_stops_.size(); ++stop) {
    if (unwind_stops_[stop] == 0) continue;
    trace_.losses.add_named(kUnwindStopped, describe(static_cast<symbols::UnwindStop>(stop)),
                            std::exchange(unwind_stops_[stop], 0));
  }
}

}  // namespace traceconv::perf
