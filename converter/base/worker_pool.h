// Parallel work with results in a fixed order.
//
// The thread that starts a conversion is its *ordered thread*: the reader's top level, every commit, the pipeline and
// the writers' methods run on it. Workers run tasks that touch only their own data and thread-safe parts of the
// catalog.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "converter/base/memory_budget.h"

namespace traceconv {

class WorkerPool;

// Work that has been started. Destroying it cancels the work, or waits for it if it is running.
class Task {
 public:
  Task() = default;
  Task(Task&&) noexcept = default;
  Task& operator=(Task&& other) noexcept;
  ~Task();

  explicit operator bool() const { return state_ != nullptr; }
  bool done() const;
  // Runs this or other work until this is done, then rethrows what it threw. The task is empty afterwards.
  void wait();

 private:
  friend class WorkerPool;
  struct State;
  std::shared_ptr<State> state_;
};

class WorkerPool {
 public:
  // `threads` counts the ordered thread, which works whenever it would wait. Workers start when first needed.
  explicit WorkerPool(unsigned threads);
  ~WorkerPool();

  unsigned threads() const { return threads_; }
  // With fewer, the ordered thread is no bottleneck, and rows that go to another core only cost more.
  bool has_threads_to_spare() const { return threads_ >= 4; }
  // Below threads(), and distinct among running tasks: an index for per-thread caches. The ordered thread has 0.
  static unsigned thread_index();

  // A long task is left to the workers, unless it is itself waited for. Tasks must not start or wait for tasks.
  enum class Length { kShort, kLong };
  Task start(std::function<void()> work, Length length = Length::kShort);

  // Calls `work` for each index, in parallel. The error of the lowest index is rethrown.
  void for_each(size_t count, const std::function<void(size_t)>& work);

  // Returns when all work that was started has run. Its results still wait for their Task.
  void wait_until_idle();

  // The CPU time since the pool was made.
  struct CpuTime {
    int64_t total_ns = 0;
    int64_t ordered_ns = 0;  // What only the ordered thread could spend.
    int64_t in_turn_ns = 0;  // Of the Turns that took longest.
  };
  CpuTime cpu_time() const;  // On the ordered thread.

 private:
  friend class Task;
  friend class Turns;
  struct Shared;
  unsigned threads_;
  std::unique_ptr<Shared> shared_;
};

// Steps that tasks take one after another, such as the writes to a file. More cores do not shorten these either, so
// they are timed. Declare it after everything that the steps touch.
class Turns {
 public:
  explicit Turns(WorkerPool& pool) : pool_(pool) {}

  // Waits for the step before, and leaves this one to a worker.
  void start(std::function<void()> step);
  // Rethrows what the last step threw.
  void wait() { task_.wait(); }
  // For a task that knows that it is its turn.
  void take(const std::function<void()>& step);

 private:
  WorkerPool& pool_;
  int64_t spent_ns_ = 0;
  Task task_;
};

// kEager commits each job as soon as it can, which keeps the least in memory. kAhead is for small jobs whose commit
// takes longer than their work: the line is twice as long and is kept full, so it lasts while a worker has a long task.
enum class Pace { kEager, kAhead };

// A bounded line of jobs: `work` runs on any thread, then `commit` on the ordered thread, in the order of submission.
// Jobs are reused, so their buffers are too. Declare it after everything that `work` touches.
//
//   Job& job = jobs.next();  job.input = ...;  jobs.submit();  ...  jobs.drain();
template <typename Job>
class OrderedJobs {
 public:
  using Step = std::function<void(Job&)>;

  OrderedJobs(WorkerPool& pool, const MemoryBudget& budget, Step work, Step commit, Pace pace = Pace::kEager)
      : pool_(pool),
        work_(std::move(work)),
        commit_(std::move(commit)),
        is_eager_(pace == Pace::kEager || pool.threads() == 1),
        slots_(size_t{is_eager_ ? 1U : 2U} * budget.tasks_in_flight(pool.threads())) {}
  ~OrderedJobs() { discard(); }

  // Adds a step between `work` and `commit` that runs on any thread, for one job at a time, in the order of submission.
  // Call it before the first submit().
  void set_step_in_order(Step step) { in_order_ = std::move(step); }

  // The job to fill in, as an earlier commit left it. Waits if the line is full.
  Job& next() {
    while (in_flight() == slots_.size() || (is_eager_ && pending() && slot(committed_).task.done())) commit_oldest();
    std::optional<Job>& job = slot(submitted_).job;
    if (!job) job.emplace();
    return *job;
  }

  void submit() {
    const size_t number = submitted_++;
    slot(number).task = pool_.start([this, number] {
      work_(*slot(number).job);
      if (in_order_) take_turns(number);
    });
  }

  size_t in_flight() const { return submitted_ - committed_; }
  bool pending() const { return in_flight() != 0; }

  void commit_oldest() {
    Slot& s = slot(committed_++);
    s.task.wait();
    commit_(*s.job);
  }

  void drain() {
    while (pending()) commit_oldest();
  }

  // Drops the jobs that are not yet committed. A commit may call it.
  void discard() {
    while (pending()) slot(committed_++).task = Task();
    due_ = committed_;
  }

 private:
  struct Slot {
    std::optional<Job> job;
    Task task;
    std::optional<size_t> worked;  // The number of its latest job whose `work` is done.
  };
  Slot& slot(size_t number) { return slots_[number % slots_.size()]; }

  // The task whose job is due takes the step for it and for those behind it that are ready, so no task waits.
  void take_turns(size_t number) {
    std::unique_lock lock(mutex_);
    slot(number).worked = number;
    if (number != due_) return;
    for (; slot(number).worked == number; due_ = ++number) {
      lock.unlock();
      turns_.take([&] { in_order_(*slot(number).job); });
      lock.lock();
    }
  }

  WorkerPool& pool_;
  Step work_;
  Step commit_;
  Step in_order_;
  Turns turns_{pool_};
  bool is_eager_;
  std::mutex mutex_;  // For `due_` and `worked`.
  size_t due_ = 0;
  size_t submitted_ = 0;
  size_t committed_ = 0;
  std::vector<Slot> slots_;
};

}  // namespace traceconv
