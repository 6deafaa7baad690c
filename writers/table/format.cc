// The table of `top` or `diff`, as CSV.
#include "writers/table/format.h"

#include <fmt/format.h>

#include "converter/analysis/profile/function_table.h"
#include "converter/base/text/text.h"

namespace traceconv::table_writer {
namespace {

// A spreadsheet runs a cell that starts like a formula, quoted or not, and some end a cell at any semicolon.
std::string text_cell(std::string_view text) {
  std::string cell = "\"";
  bool may_start = true;
  for (const char letter : printable(text)) {
    if (may_start && std::string_view("=+-@").find(letter) != std::string_view::npos) cell += '\'';
    may_start = letter == ';' || (may_start && (letter == ' ' || letter == '"'));
    cell.append(letter == '"' ? 2 : 1, letter);
  }
  return cell + '"';
}

std::string figures_of(const FunctionRow& row, const FunctionTable& table) {
  if (table.is_difference) return fmt::format("{},{},{}", row.base, row.now(), row.self);
  const double share = table.total == 0 ? 0 : 100 * static_cast<double>(row.self) / static_cast<double>(table.total);
  return fmt::format("{},{},{:.4f},{},{}", row.self, row.total, share, row.count ? std::to_string(*row.count) : "",
                     row.longest ? fmt::format("{},{}", row.longest->duration_ns, row.longest->start_ns) : ",");
}

class TableWriter final : public Writer {
 public:
  TableWriter(const Workspace& workspace, Output& output)
      : workspace_(workspace), output_(output), profile_(workspace, "table", /*keeps_details=*/false) {}

  void write(const ChunkPtr& batch) override { profile_.add(batch); }

  void finish() override {
    profile_.finish();
    const FunctionTable table(NamedStacks(workspace_, profile_, "table", NamedStacks::Order::kTree));
    shown_ = table.shown;
    output_.write(fmt::format("name,module,{},event,unit\n",
                              table.is_difference ? "base,new,delta" : "self,total,percent,count,max_ns,max_at_ns"));
    const std::string about = text_cell(shown_.event) + "," + text_cell(shown_.unit);
    for (const FunctionRow& row : table.rows) {
      output_.write(
          fmt::format("{},{},{},{}\n", text_cell(row.name), text_cell(row.module), figures_of(row, table), about));
    }
  }

  std::optional<ShownWeight> shown_weight() const override { return shown_; }

 private:
  Workspace workspace_;
  Output& output_;
  Profile profile_;
  ShownWeight shown_;
};

}  // namespace

WriterFormat writer_format() {
  return {
      .name = "table",
      .aliases = {"csv"},
      .summary = "a row for each function or slice name, as `top` prints them",
      .viewer = "a spreadsheet",
      .extensions = {".csv"},
      .carries = Profile::kCarries,
      .needs = Profile::needs,
      .open = [](const Workspace& workspace,
                 Output& output) { return std::make_unique<TableWriter>(workspace, output); },
  };
}

}  // namespace traceconv::table_writer
