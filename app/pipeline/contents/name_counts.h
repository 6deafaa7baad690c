#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "converter/base/string_index.h"

namespace traceconv {

using Counted = std::vector<std::pair<std::string, uint64_t>>;  // The most frequent first.

// Finds the commonest of any number of names in a few megabytes, after Misra and Gries.
class NameCounts {
 public:
  void add(std::string_view name) {
    const StringIndex::Entry entry = names_.add(name);
    if (entry.is_new) counts_.emplace_back();
    ++counts_[entry.index].seen;
    ++counts_[entry.index].lead;
    if (entry.is_new && names_.key_bytes() + kBytesPerName * names_.size() > kMaxBytes) forget_rare_names();
  }

  Counted commonest(size_t limit) const;
  // If not, a name may have come more often than its count says.
  bool is_exact() const { return is_exact_; }

 private:
  static constexpr size_t kMaxBytes = size_t{4} << 20;
  static constexpr size_t kBytesPerName = 48;

  struct Count {
    uint64_t seen = 0;
    uint64_t lead = 0;  // Over the names that were forgotten. Old names must keep earning their place.
  };

  std::vector<uint32_t> ranked_by(uint64_t Count::*figure) const;
  void forget_rare_names();

  StringIndex names_;
  std::vector<Count> counts_;
  bool is_exact_ = true;
};

}  // namespace traceconv
