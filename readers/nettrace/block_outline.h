// What a worker can tell of an event block without knowing the blocks before it.
#pragma once

#include <tsl/robin_map.h>

#include <utility>
#include <vector>

#include "converter/base/hash.h"
#include "readers/nettrace/rows.h"

namespace traceconv::nettrace {

// The gaps between the rows of one thread.
struct Gaps {
  int64_t last_ns = 0;
  int64_t total_ns = 0;
  int64_t count = 0;
  uint64_t offset = 0;  // Of the row that ends the last gap.

  void add(int64_t time_ns, uint64_t row_offset) {
    constexpr int64_t kPauseNs = 1'000'000'000;  // A longer gap is a stopped process.
    const int64_t gap_ns = saturating_sub(time_ns, std::exchange(last_ns, time_ns));
    if (gap_ns <= 0 || gap_ns > kPauseNs) return;
    total_ns = saturating_add(total_ns, gap_ns);
    ++count;
    offset = row_offset;
  }
};

// How many events are missing if a capture thread has used `sequence`, and `last` was seen last. A thread that is new,
// or whose id was reused, has lost nothing that we can tell.
inline uint32_t lost_between(uint32_t last, uint32_t sequence, bool is_v6) {
  const auto gap = static_cast<int32_t>(sequence - last);
  return gap > 0 && (is_v6 || last != 0) ? gap : 0;
}

class BlockOutline {
 public:
  // The rows of one kind of event on one thread.
  struct Group {
    uint64_t thread;
    uint32_t metadata_id;
    uint32_t rows;
    uint64_t first_offset;
    int64_t first_ns;
    Gaps gaps;
  };
  // The sequence numbers of one capture thread.
  struct Numbers {
    uint32_t first;
    uint32_t last;
  };

  // Both may throw InputError. The outline is then that of the rows before the damage.
  void read_groups(ByteCursor block, const FileHeader& header);
  void read_groups_and_numbers(ByteCursor block, const FileHeader& header);

  std::vector<Group> groups;           // By their first row.
  std::vector<uint32_t> group_of_row;  // Only from read_groups().

  // Only from read_groups_and_numbers(), as are the gaps.
  tsl::robin_map<uint64_t, Numbers, NumberHash> numbers;
  uint64_t lost_events = 0;  // Between the block's own rows.
  int64_t earliest_ns = kInt64Max;

 private:
  using Key = std::pair<uint64_t, uint32_t>;
  struct KeyHash {
    size_t operator()(const Key& key) const { return hash_pair(key.first, key.second); }
  };

  uint32_t count(const Row& row, int64_t time_ns);

  tsl::robin_map<Key, uint32_t, KeyHash> places_;  // In `groups`.
};

}  // namespace traceconv::nettrace
