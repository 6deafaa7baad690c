#include "converter/base/worker_pool.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "converter/base/clock.h"

namespace traceconv {
namespace {

thread_local unsigned current_thread_index = 0;

}  // namespace

struct Task::State {
  WorkerPool::Shared* pool = nullptr;
  std::function<void()> work;
  WorkerPool::Length length = WorkerPool::Length::kShort;
  bool started = false;  // Guarded by the pool's mutex.
  std::atomic<bool> done = false;
  std::exception_ptr error;
};

struct WorkerPool::Shared {
  using Lock = std::unique_lock<std::mutex>;
  using Queue = std::deque<Task::State*>;

  void run(Lock& lock, const Queue::iterator& queued) {
    Task::State& task = **queued;
    queue.erase(queued);
    task.started = true;
    ++running;
    lock.unlock();
    const int64_t start_ns = thread_cpu_ns();
    try {
      task.work();
    } catch (...) {
      task.error = std::current_exception();
    }
    task.work = nullptr;
    const int64_t spent_ns = thread_cpu_ns() - start_ns;
    lock.lock();
    (current_thread_index == 0 ? helping_ns : workers_ns) += spent_ns;
    --running;
    task.done.store(true, std::memory_order_release);
    task_done.notify_all();
  }

  void serve(unsigned index) {
    current_thread_index = index;
    Lock lock(mutex);
    while (true) {
      work_queued.wait(lock, [this] { return stopping || !queue.empty(); });
      if (stopping) return;
      run(lock, queue.begin());
    }
  }

  void help_until_done(Task::State& task) {
    Lock lock(mutex);
    while (!task.done.load(std::memory_order_relaxed)) {
      const auto wanted = [&](const Task::State* queued) {
        return task.started ? queued->length == Length::kShort : queued == &task;
      };
      if (const auto next = std::find_if(queue.begin(), queue.end(), wanted); next != queue.end()) {
        run(lock, next);
      } else {
        task_done.wait(lock);
      }
    }
  }

  void cancel(Task::State& task) {
    Lock lock(mutex);
    if (task.started) {
      task_done.wait(lock, [&] { return task.done.load(std::memory_order_relaxed); });
    } else {
      std::erase(queue, &task);
    }
  }

  std::mutex mutex;
  std::condition_variable work_queued;
  std::condition_variable task_done;
  Queue queue;
  size_t running = 0;
  const int64_t made_ns = thread_cpu_ns();
  int64_t helping_ns = 0;  // That the ordered thread has spent on tasks.
  int64_t workers_ns = 0;
  int64_t in_turn_ns = 0;
  bool stopping = false;
  bool out_of_threads = false;
  std::vector<std::thread> workers;
};

Task& Task::operator=(Task&& other) noexcept {
  const Task replaced(std::move(*this));
  state_ = std::move(other.state_);
  return *this;
}

Task::~Task() {
  if (state_ != nullptr) state_->pool->cancel(*state_);
}

bool Task::done() const { return state_ == nullptr || state_->done.load(std::memory_order_acquire); }

void Task::wait() {
  if (state_ == nullptr) return;
  const std::shared_ptr<State> state = std::move(state_);
  state->pool->help_until_done(*state);
  if (state->error) std::rethrow_exception(state->error);
}

WorkerPool::WorkerPool(unsigned threads) : threads_(std::max(threads, 1U)), shared_(std::make_unique<Shared>()) {}

WorkerPool::~WorkerPool() {
  {
    const Shared::Lock lock(shared_->mutex);
    shared_->stopping = true;
  }
  shared_->work_queued.notify_all();
  for (std::thread& worker : shared_->workers) worker.join();
}

unsigned WorkerPool::thread_index() { return current_thread_index; }

Task WorkerPool::start(std::function<void()> work, Length length) {
  Task task;
  task.state_ = std::make_shared<Task::State>();
  task.state_->pool = shared_.get();
  task.state_->work = std::move(work);
  task.state_->length = length;
  {
    const Shared::Lock lock(shared_->mutex);
    shared_->queue.push_back(task.state_.get());
    if (const auto index = static_cast<unsigned>(shared_->workers.size() + 1);
        index < threads_ && !shared_->out_of_threads) {
      try {
        shared_->workers.emplace_back([shared = shared_.get(), index] { shared->serve(index); });
      } catch (const std::system_error&) {
        shared_->out_of_threads = true;  // The threads that we have do all the work, with the same result.
      }
    }
  }
  shared_->work_queued.notify_one();
  return task;
}

void WorkerPool::wait_until_idle() {
  Shared::Lock lock(shared_->mutex);
  while (!shared_->queue.empty()) shared_->run(lock, shared_->queue.begin());
  shared_->task_done.wait(lock, [this] { return shared_->running == 0; });
}

WorkerPool::CpuTime WorkerPool::cpu_time() const {
  const Shared::Lock lock(shared_->mutex);
  const int64_t own_ns = thread_cpu_ns() - shared_->made_ns;
  return {own_ns + shared_->workers_ns, own_ns - shared_->helping_ns, shared_->in_turn_ns};
}

void Turns::start(std::function<void()> step) {
  wait();
  task_ = pool_.start([this, step = std::move(step)] { take(step); });
}

void Turns::take(const std::function<void()>& step) {
  const int64_t start_ns = thread_cpu_ns();
  step();
  spent_ns_ += thread_cpu_ns() - start_ns;
  WorkerPool::Shared& shared = *pool_.shared_;
  const WorkerPool::Shared::Lock lock(shared.mutex);
  shared.in_turn_ns = std::max(shared.in_turn_ns, spent_ns_);
}

void WorkerPool::for_each(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex error_mutex;
  size_t error_index = count;
  std::exception_ptr error;
  const auto take_indexes = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        next = count;
        const std::lock_guard lock(error_mutex);
        if (index > error_index) continue;
        error_index = index;
        error = std::current_exception();
      }
    }
  };
  std::vector<Task> helpers;
  for (size_t i = 1; i < std::min<size_t>(count, threads_); ++i) helpers.push_back(start(take_indexes));
  const int64_t start_ns = thread_cpu_ns();
  take_indexes();
  if (count > 1) {
    const int64_t spent_ns = thread_cpu_ns() - start_ns;
    const Shared::Lock lock(shared_->mutex);
    shared_->helping_ns += spent_ns;
  }
  for (Task& helper : helpers) helper.wait();
  if (error) std::rethrow_exception(error);
}

}  // namespace traceconv
