// `top` and `diff`.
#include <fmt/format.h>

#include <algorithm>

#include "app/cli/command.h"
#include "app/cli/console.h"
#include "app/cli/quantities.h"
#include "app/cli/request_flags.h"
#include "app/cli/run_request.h"
#include "app/cli/table_text.h"
#include "app/pipeline/difference.h"
#include "app/pipeline/profile_consumer.h"

namespace traceconv::cli {
namespace {

// The shared flags, but for those that `without` names.
std::vector<FlagGroup> table_flags(std::vector<Flag> own, std::vector<std::string_view> without,
                                   const FormatList& formats) {
  own.push_back({"limit", "N", "print this many rows; the default is 25, and all with --json"});
  own.push_back({"json", "", "print one JSON object"});
  without.insert(without.end(), {"split-every", "split-size"});
  std::vector<FlagGroup> groups = with_request_flags({"Table", std::move(own)}, formats);
  for (FlagGroup& group : groups)
    std::erase_if(group.flags, [&](const Flag& flag) { return std::ranges::count(without, flag.name) != 0; });
  return groups;
}

size_t row_limit(const Arguments& arguments) {
  if (arguments.has("limit")) return parse_integer("limit", arguments.value("limit"), 0, INT64_MAX);
  return arguments.has("json") ? SIZE_MAX : 25;
}

void print_table(FunctionTable table, size_t limit, const Arguments& arguments) {
  const size_t more = table.rows.size() - std::min(table.rows.size(), limit);
  table.rows.resize(table.rows.size() - more);
  if (!arguments.has("json")) return print(table_text(table, more));
  JsonBuilder json;
  json.begin_object().member("version", 1);
  table.add_to(json);
  print(fmt::format("{}\n", json.end_object().text()));
}

FunctionTable::Order order_named(std::string_view name) {
  constexpr std::string_view kOrders[] = {"self", "total", "count", "max"};
  const auto* found = std::ranges::find(kOrders, name);
  if (found == std::end(kOrders)) throw UsageError(fmt::format("--by is self, total, count or max, not '{}'", name));
  return static_cast<FunctionTable::Order>(found - kOrders);
}

std::vector<FlagGroup> top_flags(const FormatList& formats) {
  return table_flags({{"by", "COLUMN", "sort by self (the default), total, count or max"}}, {}, formats);
}

ExitCode run_top(const Arguments& arguments, const FormatList& formats) {
  const size_t limit = row_limit(arguments);
  const FunctionTable::Order order = order_named(arguments.has("by") ? arguments.value("by") : "self");
  FunctionTable table;
  Request request = request_from(arguments, formats);
  request.inputs = arguments.operands();
  request.consumers = {profile_consumer(request, false, [&](const NamedStacks& all) { table = FunctionTable(all); })};
  const Report report = run_request(std::move(request), arguments, formats);
  say_outcome(report, verbosity_of(arguments), /*says_nothing_written=*/false);
  if (report.failed()) return report.exit_code;
  table.is_difference = false;
  table.sort(order);
  print_table(std::move(table), limit, arguments);
  return report.exit_code;
}

std::vector<FlagGroup> diff_flags(const FormatList& formats) {
  return table_flags({{"output", "OUT", "also write a red and blue .html, or a .pprof, .csv or .folded", 'o', true},
                      {"to", "FORMAT", "the output's format; the default goes by its extension"},
                      compress_flag(),
                      {"fail-above", "PERCENT", "exit with 5 if the total or a row grew by more of the base's total"}},
                     {"offset", "same-machine"}, formats);
}

// What grew by more than that share of the base's total, or nothing.
std::string regression_in(const FunctionTable& table, double percent) {
  const auto is_over = [&](int64_t change) {
    return static_cast<long double>(change) * 100 > static_cast<long double>(table.base) * percent;
  };
  const auto row = std::ranges::find_if(table.rows, is_over, &FunctionRow::self);
  if (row != table.rows.end()) return fmt::format("{} grew by {}", row->name, show_growth(row->self, table));
  return is_over(table.total) ? "the total grew by " + show_growth(table.total, table) : "";
}

ExitCode run_diff(const Arguments& arguments, const FormatList& formats) {
  const size_t limit = row_limit(arguments);
  const bool is_gate = arguments.has("fail-above");
  const double percent = is_gate ? parse_percent("fail-above", arguments.value("fail-above")) : 0;
  Request request = request_from(arguments, formats);
  request.inputs = arguments.operands();
  request.outputs = arguments.values("output");
  const bool prints = std::ranges::count(request.outputs, "-") == 0;
  if (!prints && arguments.has("json")) throw UsageError("--json and -o - both want standard output");

  FunctionTable table;
  std::string regression;
  const Report report = run_request(std::move(request), arguments, [&](const Request& prepared) {
    Report done = convert_difference(prepared, formats, table);
    if (is_gate && !done.failed()) regression = regression_in(table, percent);
    if (!regression.empty()) done.exit_code = ExitCode::kRegressed;
    return done;
  });
  say_outcome(report, verbosity_of(arguments), /*says_nothing_written=*/false);
  if (!report.failed() && prints) print_table(std::move(table), limit, arguments);
  if (!regression.empty()) say(fmt::format("{}, which is above {}%", regression, percent));
  return report.exit_code;
}

}  // namespace

Command top_command() {
  return {"top",
          "INPUT... [--by COLUMN] [--limit N] [--json] [OPTIONS]",
          "Lists the costliest functions or slices.",
          "  traceconv top perf.data\n  traceconv top trace.json --by max          the longest slices, and when\n",
          top_flags,
          run_top};
}

Command diff_command() {
  return {"diff",
          "BASE NEW [-o OUT]... [--fail-above PERCENT] [--json] [OPTIONS]",
          "Lists what grew and what shrank between two traces.",
          "  traceconv diff before.data after.data -o diff.html\n"
          "  traceconv diff base.pprof perf.data --fail-above 20%\n",
          diff_flags,
          run_diff};
}

}  // namespace traceconv::cli
