#include "app/batch/journal.h"

#include <fcntl.h>
#include <simdjson.h>

#include <algorithm>
#include <filesystem>

#include "converter/base/os/output_file.h"
#include "converter/base/text/json_builder.h"

namespace traceconv::batch {
namespace {

constexpr int64_t kJournalVersion = 1;

// A path need not be UTF-8, and JSON must be. A backslash is doubled so that two paths never look alike.
std::string key_of(const Item& item) {
  std::string doubled;
  for (const char c : item.relative) doubled.append(c == '\\' ? 2 : 1, c);
  return printable(doubled);
}

}  // namespace

Journal::Journal(std::string out_dir, const std::string& name, std::string_view options)
    : out_dir_(std::move(out_dir)), options_(printable(options)) {
  const std::string folder = out_dir_ + "/" + kFolder;
  const std::string own = folder + "/" + name + ".jsonl";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw MachineError(folder + ": cannot create: " + error.message());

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
  const int descriptor = ::open(own.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) throw MachineError(errno_message(own, "create"));
  file_ = File(descriptor, own);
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
      Entry entry{string(line, "options"), {"", line["size"], line["modified_ns"]}, {}, {}};
      entry.outcome = {line["exit_code"].get_int64().value() == 0 ? ExitCode::kOk : ExitCode::kSalvaged,
                       string(line, "report")};
      for (const simdjson::dom::element output : line["outputs"].get_array()) {
        entry.outputs.push_back({string(output, "suffix"), output["size"], output["modified_ns"]});
      }
      if (!entry.outcome.report.ends_with('}')) continue;
      latest[string(line, "input")] = {std::move(entry), std::string_view(text).substr(start, end + 1 - start)};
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

std::optional<Journal::Outcome> Journal::find(const Item& item) const {
  const auto is_intact = [&](const Stamp& output) {
    struct stat status {};
    return ::stat((output_prefix(item) + output.suffix).c_str(), &status) == 0 &&
           static_cast<uint64_t>(status.st_size) == output.size && modified_ns(status) == output.modified_ns;
  };
  const auto [first, last] = entries_.equal_range(key_of(item));
  for (auto found = first; found != last; ++found) {
    const Entry& entry = found->second;
    if (entry.options == options_ && entry.input.size == item.size && entry.input.modified_ns == item.modified_ns &&
        std::all_of(entry.outputs.begin(), entry.outputs.end(), is_intact)) {
      return entry.outcome;
    }
  }
  return std::nullopt;
}

void Journal::record(const Item& item, const Report& report, const std::string& report_line) const {
  JsonBuilder json;
  json.begin_object().member("version", kJournalVersion).member("input", key_of(item)).member("size", item.size);
  json.member("modified_ns", item.modified_ns).member("options", options_).key("outputs").begin_array();
  for (const Report::File& output : report.outputs) {
    struct stat status {};
    if (::stat(output.path.c_str(), &status) != 0) throw MachineError(errno_message(output.path, "find"));
    json.begin_object().member("suffix", output.path.substr(output_prefix(item).size()));
    json.member("size", status.st_size).member("modified_ns", modified_ns(status)).end_object();
  }
  json.end_array().member("exit_code", static_cast<int>(report.exit_code)).member("report", report_line).end_object();
  file_.write(std::string(json.text()) + "\n");
}

}  // namespace traceconv::batch
