// What the writer remembers about async slices and flows that are under way.
#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <string>

#include "converter/base/hash.h"
#include "converter/ir/event.h"
#include "converter/ir/open_slices.h"

namespace traceconv::chrome_json_writer {

// A viewer matches an async end by its category and name too, which not every source repeats.
class AsyncBegins {
 public:
  struct Begin {
    TypeId type;
    std::string name;
  };

  void add(const Event& begin, std::string_view name) {
    bytes_ += kBytesEach + name.size();
    if (bytes_ > kMaxBytes) {
      // Their ends are then written as they are.
      open_.clear();
      bytes_ = kBytesEach + name.size();
    }
    open_[begin.value].begin_slice(name, {begin.type, std::string(name)});
  }

  std::optional<Begin> take(const Event& end) {
    const auto found = open_.find(end.value);
    if (found == open_.end()) return std::nullopt;
    std::optional<Begin> begin = found.value().end_slice(end.name());
    if (found->second.empty()) open_.erase(found);
    bytes_ -= kBytesEach + begin->name.size();
    return begin;
  }

 private:
  static constexpr size_t kBytesEach = 160;
  static constexpr size_t kMaxBytes = size_t{12} << 20;

  tsl::robin_map<uint64_t, OpenSlices<Begin>, NumberHash> open_;
  size_t bytes_ = 0;
};

// The IR says that a flow passes through a slice; JSON must say whether it starts there. Many flows never end, so the
// older half of them is forgotten whenever there are too many.
class OpenFlows {
 public:
  // Returns whether the flow starts here.
  bool pass(uint64_t key) {
    const bool is_known = older_.erase(key) != 0;
    if (!newer_.insert(key).second) return false;
    if (newer_.size() >= kMaxNewer) {
      older_.swap(newer_);
      newer_.clear();
    }
    return !is_known;
  }
  // Returns whether the flow had started.
  bool end(uint64_t key) { return newer_.erase(key) + older_.erase(key) != 0; }

 private:
  static constexpr size_t kMaxNewer = 120'000;

  tsl::robin_set<uint64_t, NumberHash> newer_, older_;
};

}  // namespace traceconv::chrome_json_writer
