#include "readers/nettrace/block_outline.h"

#include <algorithm>

namespace traceconv::nettrace {

// Returns the place of the row's group.
inline uint32_t BlockOutline::count(const Row& row, int64_t time_ns) {
  const Key key{row.thread, row.metadata_id};
  auto found = places_.find(key);
  if (found == places_.end()) [[unlikely]] {
    found = places_.emplace(key, static_cast<uint32_t>(groups.size())).first;
    groups.push_back({row.thread, row.metadata_id, 0, row.offset, time_ns, Gaps{time_ns}});
  }
  ++groups[found->second].rows;
  return found->second;
}

void BlockOutline::read_groups(ByteCursor block, const FileHeader& header) {
  RowReader rows(block, header.is_v6);
  while (const Row* row = rows.next()) group_of_row.push_back(count(*row, 0));
}

void BlockOutline::read_groups_and_numbers(ByteCursor block, const FileHeader& header) {
  RowReader rows(block, header.is_v6);
  uint64_t capture_thread = 0;
  Numbers* seen = nullptr;
  while (const Row* row = rows.next()) {
    if (seen == nullptr || row->capture_thread != capture_thread) {
      capture_thread = row->capture_thread;
      seen = &numbers.try_emplace(capture_thread, Numbers{row->sequence, row->sequence - 1}).first.value();
    }
    lost_events += lost_between(std::exchange(seen->last, row->sequence), row->sequence - 1, header.is_v6);
    const int64_t time_ns = header.time_ns(row->ticks);
    earliest_ns = std::min(earliest_ns, time_ns);
    const uint32_t place = count(*row, time_ns);
    groups[place].gaps.add(time_ns, row->offset);
  }
}

}  // namespace traceconv::nettrace
