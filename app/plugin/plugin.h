#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/pipeline/format_list.h"

namespace traceconv::plugin {

// A shared library if its name says so, and otherwise a program.
struct Plugin {
  std::string path;
  int64_t timeout_ns;  // How long it may neither take nor give a byte.

  bool is_library() const;
  std::string title() const { return "plugin " + path; }  // For messages.
};

// Asks each plugin what it is, and adds its formats. A path may be a folder, whose libraries and programs are taken.
// Throws UsageError for a path that is none of these, and InputError for a plugin that does not answer properly.
void load(const std::vector<std::string>& paths, int64_t timeout_ns, FormatList& formats);

// The entries of TRACECONV_PLUGIN_PATH that exist. Relative ones are left out: they would depend on the working folder.
std::vector<std::string> paths_from_environment();

}  // namespace traceconv::plugin
