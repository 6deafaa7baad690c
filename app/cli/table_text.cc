#include "app/cli/table_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/cli/quantities.h"
#include "app/pipeline/contents/contents.h"
#include "converter/base/text/text.h"

namespace traceconv::cli {
namespace {

using Cells = std::vector<std::string>;

std::string show_value(int64_t value, const FunctionTable& table) {
  const int64_t size = std::max(value, saturating_sub(0, value));
  const std::string sign = value < 0 ? "-" : "";
  if (table.shown.unit == "nanoseconds") return sign + show_time(size);
  return sign + (table.shown.unit == "bytes" ? show_size(size) : show_count(size));
}

std::string show_share(int64_t part, int64_t whole) {
  return whole <= 0 ? "" : fmt::format("{:.2f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string with_sign(int64_t change, const std::string& text) {
  return change > 0 && !text.empty() ? "+" + text : text;
}

Cells figures_of(const FunctionRow& row, const FunctionTable& table) {
  if (table.is_difference) {
    return {show_value(row.base, table), show_value(row.now(), table), with_sign(row.self, show_value(row.self, table)),
            with_sign(row.self, show_share(row.self, table.base))};
  }
  const int64_t whole = table.base != 0 ? table.base : table.total;
  return {show_value(row.self, table),
          show_share(row.self, whole),
          show_value(row.total, table),
          show_share(row.total, whole),
          row.count ? show_value(*row.count, FunctionTable()) : "",
          row.longest ? show_time(row.longest->duration_ns) : "",
          row.longest ? show_moment(row.longest->start_ns) : ""};
}

std::string headline(const FunctionTable& table) {
  std::string text = printable(table.shown.event);
  if (!table.shown.unit.empty() && table.shown.unit != table.shown.event) text += " in " + printable(table.shown.unit);
  if (!table.is_difference) return fmt::format("{}: {} in all", text, show_value(table.total, table));
  const std::string share = with_sign(table.total, show_share(table.total, table.base));
  return fmt::format("{}: from {} to {}{}", text, show_value(table.base, table),
                     show_value(saturating_add(table.base, table.total), table), share.empty() ? "" : ", " + share);
}

}  // namespace

std::string table_text(const FunctionTable& table, size_t more) {
  if (table.rows.empty() && more == 0) return "There is nothing to list.\n";
  std::vector<Cells> lines{table.is_difference ? Cells{"base", "new", "change", "of base"}
                                               : Cells{"self", "share", "total", "share", "count", "longest", "at"}};
  std::vector<size_t> widths(lines[0].size());  // A column without figures stays at 0, and is left out.
  for (const FunctionRow& row : table.rows) {
    const Cells& cells = lines.emplace_back(figures_of(row, table));
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!cells[i].empty()) widths[i] = std::max({widths[i], cells[i].size(), lines[0][i].size()});
    }
  }
  std::string text = headline(table) + "\n\n";
  for (size_t line = 0; line < lines.size(); ++line) {
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] != 0) text += fmt::format("{:>{}}  ", lines[line][i], widths[i]);
    }
    const FunctionRow* row = line == 0 ? nullptr : &table.rows[line - 1];
    text += row == nullptr ? "name" : printable(row->name);
    if (row != nullptr && !row->module.empty() && row->name != "[" + row->module + "]" && row->name != row->module)
      text += "  (" + printable(row->module) + ")";
    text += '\n';
  }
  return more == 0 ? text : text + fmt::format("and {} more; see --limit\n", show_count(more));
}

std::string show_growth(int64_t change, const FunctionTable& table) {
  const std::string share = show_share(change, table.base);
  return show_value(change, table) + (share.empty() ? "" : ", " + share + " of the base's total");
}

}  // namespace traceconv::cli
