#include "app/batch/journal.h"

#include <fcntl.h>
#include <simdjson.h>

#include <algorithm>
#include <filesystem>

#include "app/batch/file_state.h"
#include "converter/base/os/output_file.h"
#include "converter/base/text/json_builder.h"

namespace traceconv::batch {
namespace {

constexpr int64_t kJournalVersion = 1;

// A path need not be UTF-8, and JSON must be. A backslash is doubled so that two paths never look alike.
std::string key_of(std::string_view path) {
  std::string doubled;
  for (const char c : path) doubled.append(c == '\\' ? 2 : 1, c);
  return printable(doubled);
}

std::optional<uint64_t> optional_number(simdjson::dom::element object, const char* key) {
  uint64_t number = 0;
  return object[key].get(number) == simdjson::SUCCESS ? std::optional(number) : std::nullopt;
}

}  // namespace

Journal::Journal(std::string out_dir, const std::string& name, std::string_view options, const SymbolOptions& symbols,
                 const Audience& audience)
    : out_dir_(std::move(out_dir)), options_(printable(options)), name_sources_(symbols) {
  const std::string folder = out_dir_ + "/" + kFolder;
  const std::string own = folder + "/" + name + ".jsonl";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw MachineError(folder + ": cannot create: " + error.message());

  remove_left_temporaries({&own, 1});
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    const std::optional<File> file = File::open_regular(entry.path());
    if (!file || entry.path().extension() != ".jsonl") continue;
    const std::string text = file->read_rest(SIZE_MAX).value_or("");
    const std::string current = read(text);
    // Drops the lines that later ones replaced, and half a line that SIGKILL left.
    if (entry.path() != own || (current.size() * 2 > text.size() && text.ends_with('\n'))) continue;
    OutputFile compact(own);
    compact.write(current);
    compact.commit();
  }
  const int descriptor = ::open(own.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, audience.creation_mode());
  if (descriptor < 0) throw errno_error(own, "create");
  File file(descriptor, own);
  audience.confine(file);
  log_.emplace(std::move(file));
}

std::string Journal::read(const std::string& text) {
  simdjson::dom::parser parser;
  std::map<std::string, std::pair<Entry, std::string_view>> latest;
  for (size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
    try {
      const simdjson::dom::element line = parser.parse(text.data() + start, end - start);
      if (line["version"].get_int64().value() != kJournalVersion) continue;
      const auto string = [](simdjson::dom::element object, const char* key) {
        return std::string(object[key].get_string().value());
      };
      const auto stamp = [](simdjson::dom::element object, std::string suffix) {
        return Stamp{std::move(suffix), object["size"], object["modified_ns"], optional_number(object, "checksum")};
      };
      Entry entry{.options = string(line, "options"),
                  .source = line["source"].is_string() ? string(line, "source") : "",
                  .input = stamp(line, ""),
                  .outputs = {},
                  .name_sources = optional_number(line, "name_sources"),
                  .outcome = Outcome(string(line, "report"))};
      for (const simdjson::dom::element output : line["outputs"].get_array())
        entry.outputs.push_back(stamp(output, string(output, "suffix")));
      if (!entry.outcome.line.ends_with('}')) continue;
      entry.outcome.exit_code = line["exit_code"].get_int64().value() == 0 ? ExitCode::kOk : ExitCode::kSalvaged;
      latest.insert_or_assign(string(line, "input"),
                              std::pair(std::move(entry), std::string_view(text).substr(start, end + 1 - start)));
    } catch (const simdjson::simdjson_error&) {
      // A damaged line costs only the converting of its file again.
    }
  }
  std::string current;
  for (auto& [input, found] : latest) {
    entries_.emplace(input, std::move(found.first));
    current += found.second;
  }
  return current;
}

bool Journal::Stamp::fits_content_of(const std::string& path) const {
  return !checksum || *checksum == checksum_of_ends(path);
}

bool Journal::holds_for(const Item& item, const Entry& entry) {
  const auto is_intact = [&](const Stamp& output) {
    const std::string path = output_prefix(item) + output.suffix;
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && static_cast<uint64_t>(status.st_size) == output.size &&
           modified_ns(status) == output.modified_ns && output.fits_content_of(path);
  };
  if (entry.options != options_ || entry.input.size != item.size || entry.input.modified_ns != item.modified_ns)
    return false;
  std::error_code ignored;
  const bool is_same_path = entry.source.empty()
                                ? entry.outcome.input == repair_utf8(item.path) ||
                                      std::filesystem::equivalent(entry.outcome.input, item.path, ignored)
                                : entry.source == key_of(item.resolved);
  if (!is_same_path || !entry.input.fits_content_of(item.path) || !std::ranges::all_of(entry.outputs, is_intact))
    return false;
  return !entry.outcome.lacks_names ||
         (entry.name_sources && entry.name_sources == name_sources_.state(item, entry.outcome));
}

std::optional<Outcome> Journal::find(const Item& item) {
  const auto [first, last] = entries_.equal_range(key_of(item.relative));
  for (auto found = first; found != last; ++found) {
    if (holds_for(item, found->second)) return found->second.outcome;
  }
  return std::nullopt;
}

void Journal::record(const Item& item, const Report& report, const Outcome& outcome) {
  JsonBuilder json;
  json.begin_object().member("version", kJournalVersion).member("input", key_of(item.relative));
  json.member("source", key_of(item.resolved)).member("size", item.size).member("modified_ns", item.modified_ns);
  json.member("checksum", checksum_of_ends(item.path)).member("options", options_).key("outputs").begin_array();
  std::vector<std::string> paths;
  for (const Report::File& output : report.outputs) {
    struct stat status {};
    if (::stat(output.path.c_str(), &status) != 0) throw errno_error(output.path, "find");
    json.begin_object().member("suffix", output.path.substr(output_prefix(item).size()));
    json.member("size", status.st_size).member("modified_ns", modified_ns(status));
    json.member("checksum", checksum_of_ends(output.path)).end_object();
    paths.push_back(output.path);
  }
  json.end_array();
  if (outcome.lacks_names) json.member("name_sources", name_sources_.state(item, outcome));
  json.member("exit_code", static_cast<int>(report.exit_code)).member("report", outcome.line).end_object();
  log_->append(json.text(), paths);
}

}  // namespace traceconv::batch
