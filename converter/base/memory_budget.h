#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace traceconv {

// One conversion's memory. Tables grow with the distinct things in a trace and are charged here; buffers (the
// sorter's, and work in flight) take a share of what is left. Nothing that is written may depend on the budget.
class MemoryBudget {
 public:
  static constexpr uint64_t kSmallest = uint64_t{32} << 20;

  // For one of `shares` conversions that run at once. Without a `limit` they have default_memory_budget(), of which
  // buffers take no more than they need to be fast.
  explicit MemoryBudget(uint64_t limit = 0, unsigned shares = 1);
  MemoryBudget(uint64_t limit, unsigned shares, uint64_t by_default);

  // Throws MachineError, naming `what`, when the tables alone exceed the budget. Safe on any thread.
  void charge(uint64_t bytes, const char* what);
  void release(uint64_t bytes) { tables_.fetch_sub(bytes, std::memory_order_relaxed); }

  uint64_t limit() const { return limit_; }
  uint64_t sorter_bytes() const;
  // How many tasks of about a megabyte each one stage may have in flight.
  unsigned tasks_in_flight(unsigned threads) const;

 private:
  uint64_t limit_;
  uint64_t buffer_limit_;
  std::atomic<uint64_t> tables_ = 0;
};

// What one table has charged; given back on destruction.
class MemoryCharge {
 public:
  // `what` is a plural, such as "distinct stacks".
  MemoryCharge(MemoryBudget& budget, const char* what) : budget_(&budget), what_(what) {}
  MemoryCharge(MemoryCharge&& other) noexcept
      : budget_(other.budget_), what_(other.what_), used_(other.used_), charged_(std::exchange(other.charged_, 0)) {}
  ~MemoryCharge() { budget_->release(charged_); }

  // Both are cheap enough to call for every entry.
  void set(uint64_t bytes) {
    used_ = bytes;
    if (used_ > charged_ || used_ + 4 * kStep < charged_) [[unlikely]]
      settle();
  }
  void add(int64_t bytes) { set(used_ + bytes); }

 private:
  static constexpr uint64_t kStep = 16 << 10;
  void settle();

  MemoryBudget* budget_;
  const char* what_;
  uint64_t used_ = 0;
  uint64_t charged_ = 0;
};

}  // namespace traceconv
