#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace traceconv::perf {

// What a task needs while it runs, and is dear to make. There are only as many as tasks have run at once, which on a
// large machine are far fewer than its workers.
template <typename Tool>
class ToolPool {
 public:
  // Calls `work` with a tool that is free, or else with a new one made from `arguments`.
  template <typename Work, typename... Arguments>
  void use(Work work, Arguments&... arguments) {
    std::unique_ptr<Tool> tool = take();
    if (tool == nullptr) tool = std::make_unique<Tool>(arguments...);
    work(*tool);
    const std::lock_guard lock(mutex_);
    free_.push_back(std::move(tool));
  }

 private:
  std::unique_ptr<Tool> take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty()) return nullptr;
    std::unique_ptr<Tool> tool = std::move(free_.back());
    free_.pop_back();
    return tool;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Tool>> free_;
};

}  // namespace traceconv::perf
