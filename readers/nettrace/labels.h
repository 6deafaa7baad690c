#pragma once

#include <tsl/robin_map.h>

#include "converter/base/hash.h"
#include "converter/base/memory_budget.h"
#include "readers/nettrace/container.h"

namespace traceconv::nettrace {

// The label lists that are known until the next sequence point, as packed attributes.
class Labels {
 public:
  Labels(MemoryBudget& budget, bool is_ours, bool is_one_collect)
      : is_ours_(is_ours), is_one_collect_(is_one_collect), charge_(budget, "labels between two sequence points") {}

  void add_block(ByteCursor block);
  void forget();
  // Valid until the next add_block(). Nothing if the id is unknown.
  std::optional<std::string_view> find(uint32_t id) const;

 private:
  void add_label(wire::LabelTag tag, ByteCursor& in);
  void add_text(const std::string& key, const std::string& value);
  void add_integer(const std::string& key, uint64_t bits);

  bool is_ours_;
  bool is_one_collect_;
  MemoryCharge charge_;
  tsl::robin_map<uint32_t, std::pair<size_t, size_t>, NumberHash> lists_;  // Start and size in `attributes_`.
  Buffer attributes_;
};

}  // namespace traceconv::nettrace
