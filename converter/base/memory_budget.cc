#include "converter/base/memory_budget.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/errors.h"
#include "converter/base/os/machine.h"

namespace traceconv {
namespace {

constexpr uint64_t kMebibyte = uint64_t{1} << 20;
constexpr uint64_t kDefaultBufferLimit = 128 * kMebibyte;

}  // namespace

MemoryBudget::MemoryBudget(uint64_t limit, unsigned shares) : MemoryBudget(limit, shares, default_memory_budget()) {}

MemoryBudget::MemoryBudget(uint64_t limit, unsigned shares, uint64_t by_default)
    : limit_(limit != 0 ? limit / shares : std::max(kSmallest, by_default / shares)),
      buffer_limit_(limit != 0 ? limit_ : kDefaultBufferLimit) {}

void MemoryBudget::charge(uint64_t bytes, const char* what) {
  if (tables_.fetch_add(bytes, std::memory_order_relaxed) + bytes <= limit_) return;
  release(bytes);
  throw MachineError(fmt::format("the memory budget of {} MiB is too small for the trace's {}; raise --memory",
                                 limit_ / kMebibyte, what),
                     error_id::kMemory);
}

uint64_t MemoryBudget::sorter_bytes() const {
  // The rest is for the program itself, work in flight and the blocks of a merge.
  const uint64_t left = limit_ - std::min(tables_.load(std::memory_order_relaxed), limit_);
  return std::max(2 * kMebibyte, std::min(left, buffer_limit_) / 3);
}

unsigned MemoryBudget::tasks_in_flight(unsigned threads) const {
  if (threads <= 1) return 1;
  // By default a stage has a dozen, which is more than the ordered thread can keep up with.
  const uint64_t room = std::min(limit_, buffer_limit_ + buffer_limit_ / 2);
  const uint64_t affordable = std::max<uint64_t>(2, room / (16 * kMebibyte));
  return static_cast<unsigned>(std::min<uint64_t>(threads + std::min(threads * 2, 6U), affordable));
}

void MemoryCharge::settle() {
  const uint64_t wanted = used_ + kStep;
  if (wanted > charged_) {
    budget_->charge(wanted - charged_, what_);
  } else {
    budget_->release(charged_ - wanted);
  }
  charged_ = wanted;
}

}  // namespace traceconv
