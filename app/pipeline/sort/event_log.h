#pragma once

#include <algorithm>
#include <vector>

#include "app/pipeline/sort/spill.h"

namespace traceconv {

// Events on disk that can be read again and again, by their number.
class EventLog {
 public:
  explicit EventLog(const std::string& temp_dir) : file_(temp_dir) {}

  void add(const Event& event) {
    writer_.add({&event, 1});
    ++added_;
    if (event.kind == Kind::kSwitch) after_last_entry_[event.as_switch().next] = added_;
  }

  // Ends the adding, and allows the rest.
  void close() {
    blocks_ = writer_.finish();
    for (const SpillBlock& block : blocks_) starts_.push_back(starts_.back() + block.events);
  }

  uint64_t size() const { return starts_.back(); }

  // Whether the thread enters a CPU in the event of that number, or in a later one.
  bool runs_again(TrackId thread, uint64_t number) { return after_last_entry_[thread] > number; }

  // Valid until the next call. Quick when the numbers are close to one another.
  const Event& operator[](uint64_t number) {
    if (loaded_ == nullptr || number - loaded_start_ >= loaded_->events.size()) {
      const auto block =
          static_cast<size_t>(std::upper_bound(starts_.begin(), starts_.end(), number) - starts_.begin() - 1);
      loaded_ = file_.read(blocks_[block]);
      loaded_start_ = starts_[block];
    }
    return loaded_->events[number - loaded_start_];
  }

 private:
  SpillFile file_;
  SpillWriter writer_{file_};
  std::vector<SpillBlock> blocks_;
  std::vector<uint64_t> starts_{0};
  uint64_t added_ = 0;
  IdMap<TrackId, uint64_t> after_last_entry_;
  ChunkPtr loaded_;
  uint64_t loaded_start_ = 0;
};

}  // namespace traceconv
