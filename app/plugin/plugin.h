#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/pipeline/format_list.h"

namespace traceconv::plugin {

struct Settings {
  using Say = void (*)(std::string_view message);

  int64_t timeout_ns;  // How long a plugin may neither take nor give a byte.
  Say warn = nullptr;
  Say echo = nullptr;  // Takes the lines of a plugin's standard error as they come, on any thread.
};

// A shared library if its name says so, and otherwise a program.
struct Plugin : Settings {
  std::string path;

  bool is_library() const;
  std::string title() const { return "plugin " + path; }  // For messages.
};

// Asks each plugin what it is, and adds its formats. A path may be a folder, whose libraries and programs are taken.
// Throws UsageError for a path that is none of these, and InputError for a plugin that does not answer properly.
void load(const std::vector<std::string>& paths, const Settings& settings, FormatList& formats);

// The entries of TRACECONV_PLUGIN_PATH that exist. Relative ones are left out: they would depend on the working folder.
std::vector<std::string> paths_from_environment();

}  // namespace traceconv::plugin
