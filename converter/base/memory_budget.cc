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

MemoryBudget::MemoryBudget(uint64_t limit)
    : table_limit_(limit != 0 ? limit : machine_memory() / 2),
      buffer_limit_(limit != 0 ? limit : kDefaultBufferLimit),
      shared_(limit != 0) {}

void MemoryBudget::charge(uint64_t bytes, const char* what) {
  if (tables_.fetch_add(bytes, std::memory_order_relaxed) + bytes <= table_limit_) return;
  release(bytes);
  throw MachineError(fmt::format("the memory budget of {} MiB is too small for the trace's {}; raise --memory",
                                 table_limit_ / kMebibyte, what));
}

uint64_t MemoryBudget::sorter_bytes() const {
  // The rest is for the program itself, work in flight and the blocks of a merge.
  const uint64_t tables = shared_ ? tables_.load(std::memory_order_relaxed) : 0;
  return std::max(2 * kMebibyte, (buffer_limit_ - std::min(tables, buffer_limit_)) / 3);
}

unsigned MemoryBudget::tasks_in_flight(unsigned threads) const {
  if (threads <= 1) return 1;
  // Without a limit of the user's, more cores may use more memory.
  const uint64_t affordable = shared_ ? std::max<uint64_t>(2, buffer_limit_ / (16 * kMebibyte)) : UINT32_MAX;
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
