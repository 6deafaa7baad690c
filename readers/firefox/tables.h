// Reads the rows of a table, whether it has Gecko's layout (a schema and rows) or the processed one (columns).
#pragma once

#include <cmath>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "readers/firefox/document.h"

namespace traceconv::firefox {

// Cells are doubles, as they are to the viewer. Null, and what is missing, is NaN.
inline std::optional<size_t> index_below(double cell, size_t limit) {
  return cell >= 0 && cell < static_cast<double>(limit) ? std::optional(static_cast<size_t>(cell)) : std::nullopt;
}

// Milliseconds as nanoseconds, or another unit by its factor.
inline std::optional<int64_t> scaled(double cell, double factor = 1e6) {
  const double product = cell * factor;
  if (!(std::fabs(product) < 9e18)) return std::nullopt;
  return static_cast<int64_t>(product + (product < 0 ? -0.5 : 0.5));
}

inline bool is_gecko_table(const Value& table) { return json::member(table, "schema").kind == ValueKind::kObject; }
// Where Gecko's rows have that column.
std::optional<size_t> place_in_rows(const Value& table, std::string_view column);
bool has_column(const Value& table, std::string_view column);

class TableRows {
 public:
  // It has as many rows as the shortest of the first `required` columns. `losses` counts the rows that this leaves out.
  TableRows(const Document& document, const Value& table, std::initializer_list<std::string_view> columns,
            size_t required, Losses* losses);

  uint64_t left() const { return left_; }
  bool next();
  double operator[](size_t column) const { return cells_[column]; }

 private:
  uint64_t left_ = 0;
  std::vector<double> cells_;  // The last takes the cells that nobody wants.
  std::vector<std::pair<size_t, json::ColumnCursor>> columns_;
  std::optional<json::ColumnCursor> rows_;
  std::vector<size_t> column_at_;  // By place in a row.
};

// The strings that tables refer to by index. Those beyond the first megabytes stay in a temporary file.
class Strings {
 public:
  Strings(const Workspace& workspace, const Document& document, const Value& list);

  // It may lie in `scratch`. Safe on any thread.
  std::optional<std::string_view> find(double index, Buffer& scratch) const;

 private:
  static constexpr size_t kGroupSize = 16;

  MemoryCharge charge_;
  size_t count_ = 0;
  Buffer held_;
  std::vector<uint32_t> ends_{0};
  BlockStore groups_;
};

}  // namespace traceconv::firefox
