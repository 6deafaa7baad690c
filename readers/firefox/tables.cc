#include "readers/firefox/tables.h"

#include <algorithm>

#include "readers/firefox/losses.h"

namespace traceconv::firefox {

std::optional<size_t> place_in_rows(const Value& table, std::string_view column) {
  constexpr size_t kMostPlaces = 32;
  return index_below(json::real_of(json::member(json::member(table, "schema"), column)), kMostPlaces);
}

bool has_column(const Value& table, std::string_view column) {
  return place_in_rows(table, column) || handle_of<json::NumberColumn>(json::member(table, column)).rows != 0;
}

TableRows::TableRows(const Document& document, const Value& table, std::initializer_list<std::string_view> columns,
                     size_t required, Losses* losses)
    : cells_(columns.size() + 1, std::nan("")) {
  size_t index = 0;
  if (is_gecko_table(table)) {
    const auto rows = handle_of<json::NumberColumn>(json::member(table, "data"));
    left_ = rows.rows;
    rows_.emplace(document.numbers(), rows);
    for (const std::string_view name : columns) {
      if (const std::optional<size_t> place = place_in_rows(table, name)) {
        column_at_.resize(std::max(column_at_.size(), *place + 1), columns.size());
        column_at_[*place] = index;
      }
      ++index;
    }
    return;
  }
  const std::optional<int64_t> length = json::integer_of(json::member(table, "length"));
  left_ = length ? static_cast<uint64_t>(std::max<int64_t>(*length, 0)) : UINT64_MAX;
  uint64_t longest = 0;
  for (const std::string_view name : columns) {
    const auto column = handle_of<json::NumberColumn>(json::member(table, name));
    if (column.rows != 0) columns_.emplace_back(index, json::ColumnCursor(document.numbers(), column));
    if (index++ < required) left_ = std::min(left_, column.rows);
    longest = std::max(longest, column.rows);
  }
  if (losses != nullptr && !document.fault()) losses->add(kUnevenTable, longest - left_);
}

bool TableRows::next() {
  if (left_ == 0) return false;
  --left_;
  for (auto& [index, cursor] : columns_) cells_[index] = cursor.number();
  if (!rows_) return true;
  const std::string_view row = rows_->list();
  const char* at = row.data();
  for (const size_t index : column_at_)
    cells_[index] = at != row.data() + row.size() ? json::ColumnCursor::take_number(at) : std::nan("");
  return true;
}

Strings::Strings(const Workspace& workspace, const Document& document, const Value& list)
    : charge_(workspace.budget, "strings"), groups_(workspace.options.temp_dir) {
  const size_t most_held = std::min<uint64_t>(size_t{12} << 20, workspace.budget.sorter_bytes() / 4);
  Buffer group;
  size_t stored = 0;
  document.values().for_each(handle_of<ValueList>(list), [&](const Value& value) {
    ++count_;
    if (held_.size() + ends_.size() * sizeof(uint32_t) < most_held) {
      held_.append(json::string_of(value));
      return ends_.push_back(static_cast<uint32_t>(held_.size()));
    }
    group.put_sized(json::string_of(value));
    if (++stored % kGroupSize != 0) return;
    groups_.add(group.view());
    group.clear();
  });
  groups_.add(group.view());
  charge_.set(held_.size() + ends_.size() * sizeof(uint32_t) + stored);
}

std::optional<std::string_view> Strings::find(double index, Buffer& scratch) const {
  const std::optional<size_t> found = index_below(index, count_);
  if (!found) return std::nullopt;
  if (*found + 1 < ends_.size()) return held_.view().substr(ends_[*found], ends_[*found + 1] - ends_[*found]);
  const size_t stored = *found + 1 - ends_.size();
  ValueReader in(groups_.get(stored / kGroupSize, scratch));
  for (size_t skipped = 0; skipped < stored % kGroupSize; ++skipped) in.key();
  return in.key();
}

}  // namespace traceconv::firefox
