#include "app/pipeline/bundle.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "converter/base/text/text.h"
#include "converter/base/unpack/archive.h"

namespace traceconv {
namespace {

// Their lines can look like folded stacks, and their bytes like a format without a magic number.
bool holds_names(std::string_view path, std::string_view head) {
  const std::string_view name = base_name(path);
  return head.starts_with("\177ELF") || name.ends_with(".map") || name.ends_with(".r2rmap") || name == "kallsyms" ||
         name == "probes" || name.ends_with(".dll") || (name.starts_with("jit-") && name.ends_with(".dump"));
}

// A member named `metadata` that a reader knows stands for all the files of its folder, and for other such folders.
// Returns the first, and takes those folders' files out of `traces`.
std::optional<size_t> take_folders(const std::vector<Archive::Member>& members, std::vector<size_t>& traces) {
  std::optional<size_t> first;
  std::set<std::string_view> folders;
  for (const size_t index : traces) {
    if (base_name(members[index].name) != "metadata") continue;
    first = first.value_or(index);
    folders.insert(folder_of(members[index].name));
  }
  std::erase_if(traces, [&](size_t index) { return folders.contains(folder_of(members[index].name)); });
  return first;
}

// perfcollect packs the same samples up to three times. Its text has their names, and that reader takes the LTTng
// trace too. Returns whether the text is there.
bool take_repeated_samples(const std::vector<Archive::Member>& members, std::vector<size_t>& traces) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(traces, name, [&](size_t index) { return base_name(members[index].name); }) == 1;
  };
  const bool has_text = has("perf.data.txt");
  const bool has_recording = has("perf.data");
  std::set<std::string_view> folders;
  for (const size_t index : traces) folders.insert(folder_of(members[index].name));
  if (folders.size() != 1) return false;
  std::erase_if(traces, [&](size_t index) {
    const std::string_view name = base_name(members[index].name);
    return (name == "perf.data" && has_text) || (name == "perf-jit.data" && (has_text || has_recording));
  });
  return has_text;
}

}  // namespace

bool choose_trace(Input& input, const FormatList& formats, std::string_view from, const FormatOptions& options) {
  const std::vector<Archive::Member>& members = input.bundle()->members();
  std::span<const ReaderFormat> readers = formats.readers;
  if (!from.empty()) readers = {&formats.reader_named(from), 1};
  std::vector<size_t> traces;
  std::vector<size_t> foreign;
  std::vector<size_t> doubtful;
  for (size_t index = 0; index < members.size(); ++index) {
    input.choose_member(index);
    if (input.head().empty() || holds_names(members[index].name, input.head())) continue;
    Match best = Match::kNo;
    bool is_built_in = true;
    for (const ReaderFormat& reader : readers) {
      if (const Match match = reader.sniff(input, options); match > best) {
        best = match;
        is_built_in = reader.plugin.empty();
      }
    }
    if (from.empty() && is_built_in && formats.describe_foreign != nullptr &&
        !formats.describe_foreign(input, best).empty()) {
      foreign.push_back(index);
    } else if (best != Match::kNo) {
      (best == Match::kMaybe ? doubtful : traces).push_back(index);
    }
  }
  const std::optional<size_t> folder = take_folders(members, traces);
  const bool is_perfcollect = take_repeated_samples(members, traces);
  if (folder && traces.empty()) traces = {*folder};
  if (traces.empty() && !foreign.empty()) traces = {foreign.front()};
  if (traces.empty()) traces = doubtful;
  if (traces.size() > 1) {
    throw InputError(input.name(), fmt::format("the archive holds {} traces, {} \"{}\" and \"{}\"; unpack it first",
                                               traces.size(), traces.size() > 2 ? "such as" : "namely",
                                               printable(members[traces[0]].name), printable(members[traces[1]].name)));
  }
  if (traces.empty()) {
    const std::string damage = input.wrapper_damage();
    if (!damage.empty()) throw InputError(input.name(), damage);
    throw InputError(input.name(),
                     fmt::format("none of the archive's {} files is a trace that traceconv knows; an "
                                 "archive of binaries goes with --symbol-dir",
                                 members.size()),
                     error_id::kUnknownFormat);
  }
  input.choose_member(traces.front());
  const bool is_read_too = folder && is_perfcollect && members[*folder].name.find("lttngTrace/") != std::string::npos;
  return folder && *folder != traces.front() && !is_read_too;
}

}  // namespace traceconv
