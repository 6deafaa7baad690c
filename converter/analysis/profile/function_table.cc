#include "converter/analysis/profile/function_table.h"

#include <algorithm>
#include <tuple>

namespace traceconv {
namespace {

struct FunctionSums {
  uint64_t last_row = 0;
  int64_t total = 0;
  int64_t self = 0;
  int64_t base = 0;
  int64_t count = 0;
};

void add_up(int64_t& sum, int64_t value) { sum = saturating_add(sum, value); }

// By name.
std::vector<FunctionSums> sums_of_part(const NamedStacks& stacks, size_t part, size_t parts) {
  std::vector<FunctionSums> sums(stacks.name_count());
  uint64_t number = 0;
  const auto add = [&](const NamedStacks::Row& stack) {
    FunctionSums& leaf = sums[stack.names.front()];
    const int64_t value = stack.value;
    add_up(leaf.count, stack.count);
    if (value == 0) return;
    add_up(leaf.self, value);
    if (stack.is_base) leaf.base = saturating_sub(leaf.base, value);
    const uint64_t row = ++number;
    for (const uint32_t name : stack.names)
      add_up(sums[name].total, value & -static_cast<int64_t>(std::exchange(sums[name].last_row, row) != row));
  };
  stacks.for_each_row(add, part, parts);
  return sums;
}

// Each worker has sums of its own, so many names leave room for few workers.
std::vector<FunctionSums> sums_of(const NamedStacks& stacks) {
  constexpr size_t kRoom = size_t{16} << 20;
  const size_t fitting = 1 + kRoom / sizeof(FunctionSums) / (size_t{stacks.name_count()} + 1);
  std::vector<std::vector<FunctionSums>> parts(std::min<size_t>(stacks.pool().threads(), fitting));
  stacks.pool().for_each(parts.size(), [&](size_t part) { parts[part] = sums_of_part(stacks, part, parts.size()); });
  std::vector<FunctionSums> sums = std::move(parts[0]);
  for (size_t part = 1; part < parts.size(); ++part) {
    for (size_t name = 0; name < sums.size(); ++name) {
      const FunctionSums& more = parts[part][name];
      sums[name].last_row |= more.last_row;
      for (const auto member : {&FunctionSums::total, &FunctionSums::self, &FunctionSums::base, &FunctionSums::count})
        add_up(sums[name].*member, more.*member);
    }
  }
  return sums;
}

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
  std::vector<FunctionSums> sums = sums_of(stacks);
  stacks.for_each_timed([&](uint32_t name, const Profile::Timed& timed) {
    add_up(sums[name].count, timed.weightless);
    if (!rows[name].longest || timed.longest.outlasts(*rows[name].longest)) rows[name].longest = timed.longest;
  });

  size_t kept = 0;
  for (uint32_t name = 0; name < rows.size(); ++name) {
    const FunctionSums& sum = sums[name];
    if (sum.last_row == 0 && sum.count == 0) continue;
    add_up(total, sum.self);
    add_up(base, sum.base);
    const std::optional<int64_t> count = stacks.has_counts() ? std::optional(sum.count) : std::nullopt;
    rows[kept++] = {
        std::string(stacks.name(name)), stacks.module(name), sum.self, sum.total, count, rows[name].longest, sum.base};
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
