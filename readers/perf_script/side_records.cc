#include "readers/perf_script/side_records.h"

#include <algorithm>
#include <bit>

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"
#include "readers/perf_script/loss_kinds.h"
#include "readers/perf_script/stack_builder.h"

namespace traceconv::perf_script {
namespace {

bool take_task(std::string_view& text, std::string_view separator, TaskName& task) {
  scan::skip_blanks(text);
  const std::optional<int32_t> pid = scan::take_number<int32_t>(text);
  const std::optional<int32_t> tid =
      scan::take_prefix(text, separator) ? scan::take_number<int32_t>(text) : std::nullopt;
  if (!pid || !tid || *pid == kNoId || *tid == kNoId) return false;
  task = {*pid, *tid};
  return true;
}

// ": name:pid/tid", or " exec: name:pid/tid"
bool parse_comm(std::string_view body, ParsedRow& parsed, StringIndex& names) {
  parsed.row.form = scan::take_prefix(body, " exec") ? RowForm::kExec : RowForm::kRename;
  if (!scan::take_prefix(body, ": ")) return false;
  const size_t colon = body.rfind(':');
  std::string_view ids = body.substr(colon + 1);
  if (colon == scan::kNotFound || !take_task(ids, "/", parsed.task)) return false;
  parsed.task.name = names.add(body.substr(0, colon)).index;
  return true;
}

// "(pid:tid):(parent pid:parent tid)"
bool parse_family(std::string_view body, RowForm form, ParsedRow& parsed) {
  parsed.row.form = form;
  return scan::take_prefix(body, "(") && take_task(body, ":", parsed.task) && scan::take_prefix(body, "):(") &&
         take_task(body, ":", parsed.other);
}

// " pid/tid: [0xstart(0xsize) @ offset ...]: protection path". Only the code of processes makes a row.
bool add_map(std::string_view body, ParsedRow& parsed, Catalog& catalog, ParsedBlock& to) {
  if (!take_task(body, "/", parsed.task) || !scan::take_prefix(body, ": [")) return false;
  std::string_view path = scan::after(body, "]: ");
  const std::string_view protection = scan::take_until(path, ' ');
  std::string_view range = scan::take_until(body, ']');
  const std::optional<uint64_t> start = scan::c_number<uint64_t>(scan::take_until(range, '('));
  const std::optional<uint64_t> size = scan::c_number<uint64_t>(scan::take_until(range, ')'));
  range = scan::after(range, "@ ");
  const std::optional<uint64_t> offset = scan::c_number<uint64_t>(scan::take_until(range, ' '));
  if (!start || !size || !offset) return false;
  if (parsed.task.pid <= 0 || !scan::contains(protection, "x") || *start + *size <= *start) return true;
  parsed.row.form = RowForm::kMap;
  const ModuleId module = catalog.intern(module_named(path, *start));
  parsed.row.detail = index_of(catalog.intern(Mapping{module, *start, *start + *size, *offset}));
  to.rows.push_back(parsed);
  return true;
}

// " IN", " OUT" or " OUT preempt". For a whole CPU, "next pid/tid: 1/2" or "prev pid/tid: 1/2" follows.
bool parse_switch(std::string_view body, ParsedRow& parsed) {
  Switch change;
  scan::skip_blanks(body);
  change.prev_known = scan::take_prefix(body, "OUT");
  if (scan::take_prefix(body, " preempt")) change.prev_state = ThreadState::kPreempted;
  parsed.row.form = RowForm::kSwitchRecord;
  parsed.row.detail = std::bit_cast<uint64_t>(change);
  std::string_view next = scan::after(body, "next pid/tid:");
  return change.prev_known ? next.empty() || take_task(next, "/", parsed.other) : body.starts_with("IN");
}

}  // namespace

bool add_side_record(std::string_view text, ParsedRow parsed, Place place, const Workspace& workspace,
                     ParsedBlock& to) {
  text.remove_prefix(kSideRecordPrefix.size());
  const std::string_view kind = text.substr(0, std::ranges::find_if_not(text, scan::is_word_char) - text.begin());
  const std::string_view body = text.substr(kind.size());
  const auto add_if = [&](bool is_valid) {
    if (is_valid) to.rows.push_back(parsed);
    return is_valid;
  };
  if (kind == "COMM") return add_if(parse_comm(body, parsed, to.names));
  if (kind == "FORK") return add_if(parse_family(body, RowForm::kFork, parsed));
  if (kind == "EXIT") return add_if(parse_family(body, RowForm::kExit, parsed));
  if (kind == "SWITCH" || kind == "SWITCH_CPU_WIDE") return add_if(parse_switch(body, parsed));
  if (kind == "MMAP" || kind == "MMAP2") return add_map(body, parsed, workspace.catalog, to);
  if (kind == "LOST") {
    const std::optional<uint32_t> lost = scan::number<uint32_t>(trim(scan::after(body, "lost ")));
    workspace.losses.add(kRecorderLost, place, lost.value_or(0));
    to.lost_events += lost.value_or(0);
    return lost.has_value();
  }
  if (kind != "FINISHED_ROUND") workspace.losses.add_named(kSideRecord, cut_utf8(kind, 64), 1, place);
  return true;
}

}  // namespace traceconv::perf_script
