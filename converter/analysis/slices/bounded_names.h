#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/memory_budget.h"
#include "converter/base/string_index.h"
#include "converter/ir/losses.h"

namespace traceconv {

// Numbers the names of events, for outputs that keep a table of them. Names can be data, such as URLs, so only the
// first `free_names` are all kept. A later one is kept once it has a notable share of the events or of their time. Any
// other is replaced by its pattern, "GET /item/#", and when there are too many of those, by kOther.
class BoundedNames {
 public:
  static constexpr size_t kFreeNames = 100'000;
  static constexpr std::string_view kOther = "[other names]";

  // The events that a name is asked for.
  struct Use {
    uint64_t count = 0;
    int64_t duration_ns = 0;  // As far as it is known.

    void add(const Use& other) {
      count += other.count;
      duration_ns = saturating_add(duration_ns, other.duration_ns);
    }
  };

  BoundedNames(Losses& losses, MemoryBudget& budget, size_t free_names = kFreeNames)
      : losses_(losses), charge_(budget, "distinct names"), free_{free_names, 12 << 20} {}

  // The entry of the name, or of what replaces it.
  StringIndex::Entry add(std::string_view name, const Use& use);
  // Whether all of these would be kept, whatever their use and their order.
  bool has_room_for(const StringIndex& names) const {
    return names.size() < free_.names && names.key_bytes() < free_.bytes;
  }
  // Valid until the next add().
  std::string_view operator[](uint32_t index) const { return names_[index]; }

 private:
  // How many more names one rule may admit.
  struct Quota {
    size_t names;
    size_t bytes;

    bool is_left() const { return names != 0 && bytes != 0; }
  };
  struct Candidate {
    uint64_t hash = 0;
    Use use;
  };

  StringIndex::Entry admit(std::string_view name, Quota& quota);
  bool is_notable(uint64_t hash, const Use& use);

  Losses& losses_;
  MemoryCharge charge_;
  StringIndex names_;
  Quota free_;
  Quota notable_{1 << 15, 3 << 20};
  Quota patterns_{1 << 13, 1 << 20};
  Use total_;
  std::vector<Candidate> candidates_;  // By hash.
  std::string pattern_;
};

}  // namespace traceconv
