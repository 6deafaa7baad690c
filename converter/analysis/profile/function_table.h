// What `top`, `diff`, a .csv and the flame graph's table show: a row for each name in a profile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "converter/analysis/profile/named_stacks.h"
#include "converter/base/text/json_builder.h"

namespace traceconv {

struct FunctionRow {
  std::string name;
  std::string module;  // The names of several are joined by ", ".
  int64_t self = 0;
  int64_t total = 0;             // A recursive function counts once.
  std::optional<int64_t> count;  // Of the samples, records, slices or waits that make up `self`.
  std::optional<Instance> longest;
  int64_t base = 0;  // In a difference, what `self` has changed from.

  int64_t now() const { return saturating_add(base, self); }
};

// It outlives the conversion that it came from.
struct FunctionTable {
  enum class Order : uint8_t { kSelf, kTotal, kCount, kLongest, kChange };

  FunctionTable() = default;
  // Sorted by self value, and a difference by the size of its change.
  explicit FunctionTable(const NamedStacks& stacks);

  void sort(Order order);  // The largest first, and equals by name.

  // Adds the keys event, unit, total and rows, and for a difference base and new, to an open object.
  void add_to(JsonBuilder& json) const;

  ShownWeight shown;
  bool is_difference = false;
  int64_t total = 0;
  int64_t base = 0;
  std::vector<FunctionRow> rows;
};

}  // namespace traceconv
