#include "app/pipeline/privacy/catalog_redaction.h"

#include <optional>
#include <vector>

#include "app/pipeline/privacy/value_redaction.h"
#include "converter/ir/conventions.h"
#include "schemas/chrome_json.h"
#include "schemas/pprof_properties.h"

namespace traceconv {
namespace {

// PyTorch's labels name a device. Chrome's are the titles of tabs.
bool is_device_label(std::string_view label) {
  return label == "CPU" || (label.starts_with("GPU ") && label.find_first_not_of("0123456789", 4) == std::string::npos);
}

// These are names of functions, and say which stacks a viewer shows.
bool is_frame_pattern(const Attribute& attribute) {
  return attribute.kind == AttributeKind::kProperty && attribute.value.kind == ValueKind::kString &&
         (attribute.key == pprof_property::kDropFrames || attribute.key == pprof_property::kKeepFrames);
}

// Makes redacted copies of the catalog's entries.
class EntryRedaction {
 public:
  struct LineNames {
    std::string function;
    std::string system_name;
    std::string file;
  };

  explicit EntryRedaction(PrivateFindings& findings) : findings_(findings), values_(findings, Private::kMetadata) {}

  TraceInfo of(TraceInfo info) {
    if (!std::exchange(info.hostname, {}).empty()) findings_.add(Private::kHostName);
    info.attributes = attributes(info.attributes);
    return info;
  }

  Process of(Process process) {
    const std::string name = without_arguments(process.name, process.command_line.starts_with(process.name));
    if (name == process.name && !process.command_line.empty() && process.command_line != name)
      findings_.add(Private::kCommandLine);
    process.name = values_.name(name);
    process.command_line.clear();
    process.attributes = attributes(process.attributes);
    return process;
  }

  Track of(Track track) {
    if (track.kind == TrackKind::kThread) track.name = without_arguments(track.name, false);
    track.name = std::string(values_.name(track.name));
    track.series = std::string(values_.name(track.series));
    track.attributes = attributes(track.attributes);
    return track;
  }

  Module of(Module module) {
    module.path = values_.path(module.path);
    module.debug_link = values_.path(module.debug_link);
    module.symbol_metadata.clear();  // It may have the path of a PDB.
    module.recording.clear();
    return module;
  }

  LineNames of(const Line& line, const Catalog& catalog) {
    return {function(catalog[line.function]), function(catalog[line.system_name]),
            std::string(values_.path(catalog[line.file]))};
  }

 private:
  // Some programs write their arguments, or whom they serve, over their name.
  std::string without_arguments(std::string_view name, bool is_command) {
    size_t end = name.find(' ');
    if (!is_command && !name.starts_with('/')) {
      end = name.find(" -");
      while (end != std::string_view::npos && name.substr(end).starts_with(" - ")) end = name.find(" -", end + 1);
    }
    if (end != std::string_view::npos) findings_.add(Private::kCommandLine);
    return std::string(name.substr(0, end));
  }

  // py-spy has a frame for each process: process 12:"python app.py --token x".
  std::string function(std::string_view name) {
    const size_t command = name.starts_with("process ") ? name.find(":\"") : std::string_view::npos;
    const size_t arguments = name.find(' ', command);
    if (arguments == std::string_view::npos) return std::string(values_.name(name));
    findings_.add(Private::kCommandLine);
    return std::string(values_.name(name.substr(0, arguments))) + '"';
  }

  std::string attributes(std::string_view packed) {
    Buffer kept;
    for (AttributeReader in(packed); in.more();) {
      const Attribute attribute = in.next();
      if (attribute.key == chrome_json_schema::kMetadataEvents && attribute.value.kind == ValueKind::kArray) {
        count_metadata_events(attribute.value);
      } else if (attribute.key == kRecorderCommand) {
        findings_.add(Private::kCommandLine);
      } else if (attribute.key == kProcessLabels && is_device_label(attribute.value.bytes)) {
        add_attribute(kept, attribute.kind, attribute.key).copy(attribute.value);
      } else if (is_frame_pattern(attribute)) {
        add_attribute(kept, attribute.kind, attribute.key).string(values_.name(attribute.value.bytes));
      } else if (attribute.key != chrome_json_schema::kRowCount) {
        values_.add(attribute, kept);
      }
    }
    return std::string(kept.view());
  }

  // They all go. The catalog has the names, labels and order of processes and threads too.
  void count_metadata_events(const Value& events) {
    for (ValueReader in(events.bytes); in.more();) {
      const Value event = in.value();
      std::string_view name;
      Value args;
      for (ValueReader members(event.kind == ValueKind::kObject ? event.bytes : ""); members.more();) {
        const std::string_view key = members.key();
        const Value value = members.value();
        if (key == "name" && value.kind == ValueKind::kString) name = value.bytes;
        if (key == "args") args = value;
      }
      if (name.ends_with("_name") || name.ends_with("_sort_index") || name == "process_labels") continue;
      Buffer unused;
      values_.add({AttributeKind::kArg, name, args}, unused);
    }
  }

  PrivateFindings& findings_;
  ValueRedaction values_;
};

SymbolId redacted_symbol(const Symbol& symbol, EntryRedaction& redaction, Catalog& catalog) {
  std::vector<Line> lines(symbol.lines.begin(), symbol.lines.end());
  for (Line& line : lines) {
    const EntryRedaction::LineNames names = redaction.of(line, catalog);
    line.function = catalog.intern(names.function);
    line.system_name = catalog.intern(names.system_name);
    line.file = catalog.intern(names.file);
  }
  return catalog.intern_symbol(lines, symbol.from_debug_info);
}

}  // namespace

void redact_catalog(Catalog& catalog) {
  PrivateFindings findings;
  EntryRedaction redaction(findings);
  catalog.info = redaction.of(catalog.info);
  for (uint32_t i = 1; i < catalog.process_limit(); ++i)
    catalog.edit(ProcessId{i}) = redaction.of(catalog[ProcessId{i}]);
  for (uint32_t i = 1; i < catalog.track_limit(); ++i) catalog.edit(TrackId{i}) = redaction.of(catalog[TrackId{i}]);
  for (uint32_t i = 1; i < catalog.module_limit(); ++i) catalog.edit(ModuleId{i}) = redaction.of(catalog[ModuleId{i}]);
  IdMap<SymbolId, std::optional<SymbolId>> symbols;
  for (uint32_t i = 1; i < catalog.frame_limit(); ++i) {
    const SymbolId old = catalog[FrameId{i}].symbol();
    std::optional<SymbolId>& symbol = symbols[old];
    if (!symbol) symbol = redacted_symbol(catalog[old], redaction, catalog);
    catalog.name_frame(FrameId{i}, *symbol);
  }
}

void survey_catalog(const Catalog& catalog, PrivateFindings& findings) {
  EntryRedaction redaction(findings);
  redaction.of(catalog.info);
  for (uint32_t i = 1; i < catalog.process_limit(); ++i) redaction.of(catalog[ProcessId{i}]);
  for (uint32_t i = 1; i < catalog.track_limit(); ++i) redaction.of(catalog[TrackId{i}]);
  for (uint32_t i = 1; i < catalog.module_limit(); ++i) redaction.of(catalog[ModuleId{i}]);
  IdMap<SymbolId, uint8_t> seen;
  for (uint32_t i = 1; i < catalog.frame_limit(); ++i) {
    const SymbolId symbol = catalog[FrameId{i}].symbol();
    if (std::exchange(seen[symbol], 1) != 0) continue;
    for (const Line& line : catalog[symbol].lines) redaction.of(line, catalog);
  }
}

}  // namespace traceconv
