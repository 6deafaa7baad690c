#include "app/cli/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace traceconv::cli {
namespace {

// How many letters must be added, removed or replaced.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i <= b.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> likely_meant(std::string_view typed, std::span<const std::string> known) {
  constexpr size_t kShortestStart = 3;
  const size_t most_slips = typed.size() > 4 ? 2 : 1;
  std::optional<std::string> best;
  size_t best_distance = SIZE_MAX;
  for (const std::string& word : known) {
    const size_t distance = edit_distance(typed, word);
    const bool is_near = distance <= most_slips || (typed.size() >= kShortestStart && word.starts_with(typed));
    if (!is_near || distance >= best_distance) continue;
    best = word;
    best_distance = distance;
  }
  return best;
}

}  // namespace traceconv::cli
