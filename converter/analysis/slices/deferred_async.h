#pragma once

#include <array>
#include <string>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/base/hash.h"
#include "converter/ir/event.h"

namespace traceconv {

// Keeps the begins and ends of async slices on disk, divided by key into parts that can be paired one after the other.
class DeferredAsync {
 public:
  static constexpr size_t kParts = 32;

  // A part that is deferred again takes the next `level`, which divides its keys anew.
  DeferredAsync(std::string temp_dir, uint32_t level) : store_(std::move(temp_dir)), level_(level) {}

  uint32_t level() const { return level_; }

  void add(const Event& event, StringId name) {
    Part& part = parts_[hash_pair(event.value, level_) % kParts];
    part.open.put(Row{event.time_ns, event.value, event.track, name, static_cast<uint64_t>(event.kind)});
    if (part.open.size() < kBlockBytes) return;
    part.blocks.push_back(store_.size());
    store_.add(part.open.view());
    part.open.clear();
  }

  // Calls `visit(event, name)` in the order of add(). The events have no type and no data.
  template <typename Visit>
  void for_each(size_t part, Visit visit) const {
    const auto visit_rows = [&visit](std::string_view rows) {
      for (; !rows.empty(); rows.remove_prefix(sizeof(Row))) {
        const auto row = load<Row>(rows.data());
        visit({.time_ns = row.time_ns, .value = row.key, .track = row.track, .kind = static_cast<Kind>(row.kind)},
              row.name);
      }
    };
    Buffer scratch;
    for (const size_t block : parts_[part].blocks) visit_rows(store_.get(block, scratch));
    visit_rows(parts_[part].open.view());
  }

 private:
  static constexpr size_t kBlockBytes = 32 << 10;

  struct Row {
    int64_t time_ns;
    uint64_t key;
    TrackId track;
    StringId name;
    uint64_t kind;
  };
  struct Part {
    std::vector<size_t> blocks;
    Buffer open;
  };

  BlockStore store_;
  uint32_t level_;
  std::array<Part, kParts> parts_;
};

}  // namespace traceconv
