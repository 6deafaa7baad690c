#include "readers/nettrace/activity_pairs.h"

#include <algorithm>

namespace traceconv::nettrace {
namespace {

constexpr LossKind kGuessedStart{"nettrace.guessed_start",
                                 "stops fit several starts, and closed the oldest; record with "
                                 "System.Threading.Tasks.TplEventSource:0x80 to get activity ids",
                                 Severity::kNote};

constexpr size_t kMaxOpenActivities = 4096;  // Of one name. Some events are called a start, and never stop.
constexpr int64_t kOpenNameCost = 128;

}  // namespace

uint64_t ActivityPairs::start(const Mark& mark) {
  std::vector<Open>& open = open_[mark.name];
  if (open.empty()) charge_.add(kOpenNameCost);
  if (open.size() == kMaxOpenActivities) {
    open.erase(open.begin(), open.begin() + kMaxOpenActivities / 2);
    charge_.add(-static_cast<int64_t>(kMaxOpenActivities / 2 * sizeof(Open)));
  }
  charge_.add(sizeof(Open));
  return open.emplace_back(Open{mark.tid, mark.subject, hash_pair(mark.name, ++starts_)}).key;
}

// The same subject counts for more than the same thread. On one thread, activities nest.
uint64_t ActivityPairs::stop(const Mark& mark, std::string_view shown_name) {
  const auto found = open_.find(mark.name);
  if (found == open_.end()) return hash_pair(mark.name, 0);
  std::vector<Open>& open = found.value();
  auto best = open.end();
  int best_fit = -1;
  bool is_guess = false;
  for (auto at = open.end(); at != open.begin();) {
    --at;
    const bool same_thread = at->tid == mark.tid;
    const int fit = (mark.subject != 0 && at->subject == mark.subject ? 2 : 0) + (same_thread ? 1 : 0);
    if (fit < best_fit || (fit == best_fit && same_thread)) continue;
    is_guess = fit == best_fit;
    best = at;
    best_fit = fit;
    if (same_thread && (fit == 3 || mark.subject == 0)) break;
  }
  if (is_guess) losses_.add_named(kGuessedStart, shown_name);
  const uint64_t key = best->key;
  open.erase(best);
  charge_.add(-static_cast<int64_t>(sizeof(Open)) - (open.empty() ? kOpenNameCost : 0));
  if (open.empty()) open_.erase(found);
  return key;
}

}  // namespace traceconv::nettrace
