#include "app/pipeline/contents/name_counts.h"

#include <algorithm>
#include <numeric>

namespace traceconv {

std::vector<uint32_t> NameCounts::ranked_by(uint64_t Count::*figure) const {
  std::vector<uint32_t> order(counts_.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
    return counts_[a].*figure != counts_[b].*figure ? counts_[a].*figure > counts_[b].*figure : names_[a] < names_[b];
  });
  return order;
}

Counted NameCounts::commonest(size_t limit) const {
  Counted names;
  for (const uint32_t index : ranked_by(&Count::seen)) {
    if (names.size() == limit) break;
    names.emplace_back(names_[index], counts_[index].seen);
  }
  return names;
}

void NameCounts::forget_rare_names() {
  StringIndex names;
  std::vector<Count> counts;
  for (const uint32_t index : ranked_by(&Count::lead)) {
    if (names.key_bytes() + kBytesPerName * names.size() > kMaxBytes / 2) {
      for (Count& count : counts) count.lead -= counts_[index].lead;
      break;
    }
    names.add(names_[index]);
    counts.push_back(counts_[index]);
  }
  names_ = std::move(names);
  counts_ = std::move(counts);
  is_exact_ = false;
}

}  // namespace traceconv
