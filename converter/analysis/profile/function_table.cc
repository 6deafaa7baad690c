#include "converter/analysis/profile/function_table.h"

#include <algorithm>
#include <tuple>

namespace traceconv {
namespace {

// Small, since every frame of every stack touches one.
struct FunctionSums {
  uint64_t last_row = 0;
  int64_t total = 0;
};

void add_count(FunctionRow& row, int64_t count) { row.count = saturating_add(row.count.value_or(0), count); }

int64_t sort_key(const FunctionRow& row, FunctionTable::Order order) {
  switch (order) {
    case FunctionTable::Order::kSelf:
      return row.self;
    case FunctionTable::Order::kTotal:
      return row.total;
    case FunctionTable::Order::kCount:
      return row.count.value_or(0);
    case FunctionTable::Order::kLongest:
      return row.longest ? row.longest->duration_ns : -1;
    case FunctionTable::Order::kChange:
      return std::max(row.self, saturating_sub(0, row.self));
  }
  return 0;
}

}  // namespace

FunctionTable::FunctionTable(const NamedStacks& stacks)
    : shown(stacks.shown()), is_difference(stacks.is_difference()), rows(stacks.name_count()) {
  std::vector<FunctionSums> sums(rows.size());
  uint64_t number = 0;
  stacks.for_each_row([&](const NamedStacks::Row& stack) {
    FunctionRow& leaf = rows[stack.names.front()];
    add_count(leaf, stack.count);
    if (stack.value == 0) return;
    leaf.self = saturating_add(leaf.self, stack.value);
    total = saturating_add(total, stack.value);
    if (stack.is_base) {
      leaf.base = saturating_sub(leaf.base, stack.value);
      base = saturating_sub(base, stack.value);
    }
    ++number;
    for (const uint32_t name : stack.names) {
      FunctionSums& sum = sums[name];
      if (std::exchange(sum.last_row, number) != number) sum.total = saturating_add(sum.total, stack.value);
    }
  });
  stacks.for_each_timed([&](uint32_t name, const Profile::Timed& timed) {
    add_count(rows[name], timed.weightless);
    if (!rows[name].longest || timed.longest.outlasts(*rows[name].longest)) rows[name].longest = timed.longest;
  });

  size_t kept = 0;
  for (uint32_t name = 0; name < rows.size(); ++name) {
    FunctionRow row = std::move(rows[name]);
    if (sums[name].last_row == 0 && row.count.value_or(0) == 0) continue;
    row.name = stacks.name(name);
    row.module = stacks.module(name);
    row.total = sums[name].total;
    row.count = stacks.has_counts() ? std::optional(row.count.value_or(0)) : std::nullopt;
    rows[kept++] = std::move(row);
  }
  rows.resize(kept);
  if (is_difference) std::erase_if(rows, [](const FunctionRow& row) { return row.base == 0 && row.self == 0; });
  sort(is_difference ? Order::kChange : Order::kSelf);
}

void FunctionTable::sort(Order order) {
  std::ranges::sort(rows, [order](const FunctionRow& a, const FunctionRow& b) {
    return std::forward_as_tuple(sort_key(b, order), a.name) < std::forward_as_tuple(sort_key(a, order), b.name);
  });
}

void FunctionTable::add_to(JsonBuilder& json) const {
  json.member("event", shown.event).member("unit", shown.unit).member("total", total);
  if (is_difference) json.member("base", base).member("new", saturating_add(base, total));
  json.key("rows").begin_array();
  for (const FunctionRow& row : rows) {
    json.begin_object().member("name", row.name).member("module", row.module);
    if (is_difference) {
      json.member("base", row.base).member("new", row.now()).member("delta", row.self);
    } else {
      json.member("self", row.self).member("total", row.total).member("count", row.count);
      json.member("max_ns", row.longest ? std::optional(row.longest->duration_ns) : std::nullopt);
      json.member("max_at_ns", row.longest ? std::optional(row.longest->start_ns) : std::nullopt);
    }
    json.end_object();
  }
  json.end_array();
}

}  // namespace traceconv
