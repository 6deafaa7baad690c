#pragma once

#include <cstdint>
#include <queue>
#include <tuple>
#include <vector>

#include "converter/base/append_default.h"

namespace traceconv {

// The ends of running slices: earliest first, and of equal ones the last that was added. Most slices end before all
// that are running, and for those a stack is enough.
class KnownEnds {
 public:
  struct End {
    int64_t time_ns = 0;
    uint64_t number = 0;
    uint32_t slice = 0;

    bool operator<(const End& other) const { return std::tie(other.time_ns, number) < std::tie(time_ns, other.number); }
  };

  [[gnu::always_inline]] void add(int64_t time_ns, uint32_t slice) {
    if (!nested_.empty() && nested_.back().time_ns < time_ns) [[unlikely]]
      return others_.push({time_ns, ++count_, slice});
    End& end = append_default(nested_);
    end.time_ns = time_ns;
    end.number = ++count_;
    end.slice = slice;
  }

  // Removes the ends up to `time_ns`, and calls `take(time_ns, slice)` for each.
  template <typename Take>
  [[gnu::always_inline]] void take_until(int64_t time_ns, Take take) {
    while (true) {
      const bool is_nested_due = !nested_.empty() && nested_.back().time_ns <= time_ns;
      if (!others_.empty() && others_.top().time_ns <= time_ns && (!is_nested_due || nested_.back() < others_.top())) {
        take(others_.top().time_ns, others_.top().slice);
        others_.pop();
      } else if (is_nested_due) {
        take(nested_.back().time_ns, nested_.back().slice);
        nested_.pop_back();
      } else {
        return;
      }
    }
  }

 private:
  std::vector<End> nested_;
  std::priority_queue<End> others_;
  uint64_t count_ = 0;
};

}  // namespace traceconv
