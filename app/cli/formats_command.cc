#include <fmt/format.h>

#include <algorithm>

#include "app/cli/command.h"
#include "app/cli/console.h"
#include "converter/base/text/json_builder.h"

namespace traceconv::cli {
namespace {

// A reader and a writer of one name.
struct ListedFormat {
  std::string name;
  std::string summary;
  std::string plugin;
  std::vector<std::string> aliases{};
  bool reads = false;
  bool writes = false;
  std::vector<std::string> extensions{};
  std::vector<std::string> carries{};
};

std::vector<ListedFormat> list_formats(const FormatList& formats) {
  std::vector<ListedFormat> listed;
  const auto entry_for = [&](const auto& format) -> ListedFormat& {
    const auto known =
        std::find_if(listed.begin(), listed.end(), [&](const ListedFormat& f) { return f.name == format.name; });
    ListedFormat& entry =
        known != listed.end() ? *known : listed.emplace_back(ListedFormat{format.name, format.summary, ""});
    if (entry.aliases.empty()) entry.aliases = format.aliases;
    if (entry.plugin.empty()) entry.plugin = format.plugin;
    return entry;
  };
  for (const ReaderFormat& reader : formats.readers) entry_for(reader).reads = true;
  for (const WriterFormat& writer : formats.writers) {
    ListedFormat& entry = entry_for(writer);
    entry.writes = true;
    entry.extensions = writer.extensions;
    for (size_t kind = 0; kind < kKindCount; ++kind) {
      if (writer.carries.has(static_cast<Kind>(kind))) entry.carries.emplace_back(kind_name(static_cast<Kind>(kind)));
    }
  }
  return listed;
}

std::string formats_json(const std::vector<ListedFormat>& formats) {
  JsonBuilder json;
  const auto add_list = [&](std::string_view key, const std::vector<std::string>& items) {
    json.key(key).begin_array();
    for (const std::string& item : items) json.value(item);
    json.end_array();
  };
  json.begin_object().member("version", 1).key("formats").begin_array();
  for (const ListedFormat& format : formats) {
    json.begin_object().member("name", format.name).member("summary", format.summary);
    json.member("reads", format.reads).member("writes", format.writes);
    add_list("aliases", format.aliases);
    add_list("extensions", format.extensions);
    add_list("carries", format.carries);
    json.member("plugin", format.plugin.empty() ? std::nullopt : std::optional(format.plugin)).end_object();
  }
  return fmt::format("{}\n", json.end_array().end_object().text());
}

std::string formats_text(const std::vector<ListedFormat>& formats) {
  std::string text;
  const auto add_line = [&](std::string_view label, const std::vector<std::string>& items) {
    if (items.empty()) return;
    text += fmt::format("{:25}{}:", "", label);
    for (const std::string& item : items) text += " " + printable(item);
    text += "\n";
  };
  for (const ListedFormat& format : formats) {
    text += fmt::format("{:12} {:4} {:5}  {}\n", printable(format.name), format.reads ? "read" : "",
                        format.writes ? "write" : "", printable(format.summary));
    add_line("also called", format.aliases);
    add_line("extensions", format.extensions);
    add_line("carries",
             format.carries.size() == kKindCount ? std::vector<std::string>{"every kind of event"} : format.carries);
    if (!format.plugin.empty()) add_line("plugin", {format.plugin});
  }
  return text;
}

ExitCode run_formats(const Arguments& arguments, const FormatList& formats) {
  if (!arguments.operands().empty()) throw UsageError("formats takes no operand");
  print((arguments.has("json") ? formats_json : formats_text)(list_formats(formats)));
  return ExitCode::kOk;
}

}  // namespace

Command formats_command() {
  const auto flags = [](const FormatList&) {
    return std::vector<FlagGroup>{{"Options", {{"json", "", "print JSON"}}}};
  };
  return {"formats", "[--json]", "Lists the readers and writers, and what each writer can carry.",
          "",        flags,      run_formats};
}

}  // namespace traceconv::cli
