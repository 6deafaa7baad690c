// What the writer remembers about async slices and flows that are under way.
#pragma once

#include <tsl/robin_map.h>

#include <string>

#include "converter/analysis/slices/open_slices.h"
#include "converter/base/hash.h"
#include "converter/ir/event.h"

namespace traceconv::chrome_json_writer {

// A viewer matches an async end by its category and name too, which not every source repeats.
class AsyncBegins {
 public:
  struct Begin {
    TypeId type;
    std::string name;
    size_t number = 0;  // Counts the begins.
  };

  void add(const Event& begin, std::string_view name) {
    bytes_ += kBytesEach + name.size();
    if (bytes_ > kMaxBytes) {
      // Their ends are then written as they are.
      open_.clear();
      bytes_ = kBytesEach + name.size();
    }
    open_[begin.value].begin_slice(name, {begin.type, std::string(name), ++begins_});
  }

  std::optional<Begin> take(const Event& end) {
    const auto found = open_.find(end.value);
    if (found == open_.end()) return std::nullopt;
    const size_t innermost = found->second.entries().back().slice.number;
    std::optional<Begin> begin = found.value().end_slice(end.name());
    crossed_ += begin->number != innermost ? 1 : 0;
    if (found->second.empty()) open_.erase(found);
    bytes_ -= kBytesEach + begin->name.size();
    return begin;
  }

  uint64_t crossed() const { return crossed_; }  // The ends that did not close the innermost slice.

 private:
  static constexpr size_t kBytesEach = 160;
  static constexpr size_t kMaxBytes = size_t{12} << 20;

  tsl::robin_map<uint64_t, OpenSlices<Begin>, NumberHash> open_;
  size_t bytes_ = 0;
  size_t begins_ = 0;
  uint64_t crossed_ = 0;
};

// The flows seen lately. JSON must say where a flow starts, and Perfetto takes each id for one flow only, so a key that
// is used again needs another id. The older half are forgotten whenever there are too many.
class Flows {
 public:
  struct Flow {
    uint32_t starts = 0;
    bool is_open = false;

    void start() {
      ++starts;
      is_open = true;
    }
    uint64_t id(uint64_t key) const { return starts <= 1 ? key : key + starts * uint64_t{0x9e3779b97f4a7c15}; }
  };

  // Valid until the next call.
  Flow& operator[](uint64_t key) {
    if (newer_.size() >= kMaxNewer) {
      older_.swap(newer_);
      newer_.clear();
    }
    const auto [entry, is_new] = newer_.try_emplace(key);
    if (const auto old = is_new ? older_.find(key) : older_.end(); old != older_.end()) entry.value() = old->second;
    return entry.value();
  }

 private:
  static constexpr size_t kMaxNewer = 65'000;

  tsl::robin_map<uint64_t, Flow, NumberHash> newer_, older_;
};

}  // namespace traceconv::chrome_json_writer
