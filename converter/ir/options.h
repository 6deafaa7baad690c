// The options that readers and writers see.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace traceconv {

struct SymbolOptions {
  bool enabled = true;                   // Off with --no-symbols.
  std::string symfs;                     // A copy of the recording machine's tree.
  std::vector<std::string> symbol_dirs;  // Searched by build id, in any layout.
  std::string kallsyms;
  std::string vmlinux;
  std::vector<std::string> debuginfod_urls;  // Empty unless the user asked.

  bool operator==(const SymbolOptions&) const = default;
};

struct FormatOptions {
  SymbolOptions symbols;
  std::string weight;               // Empty, "count", "period", or a field's name.
  std::vector<std::string> events;  // Of --event. The pipeline has dropped all others.
  bool inlines = false;             // Inlined functions, files and lines are shown. Each writer has its own value.
  std::string temp_dir;
  std::string source;  // For people: the inputs' names without their folders, and the selection.

  // The flags that formats declare, by name without the dashes. One that takes no value has "".
  std::map<std::string, std::string, std::less<>> flags;

  const std::string* flag(std::string_view name) const {
    const auto found = flags.find(name);
    return found == flags.end() ? nullptr : &found->second;
  }
  bool operator==(const FormatOptions&) const = default;
};

// A command-line flag of one format.
struct FormatFlag {
  std::string name;        // "tick-hz"
  std::string value_name;  // "N", or empty if it takes no value.
  std::string help;
  bool is_path = false;  // The value names a file that is read.
  // Throws UsageError for a bad value. It runs while parsing, whether or not the format is used.
  std::function<void(const std::string&)> check{};
};

}  // namespace traceconv
