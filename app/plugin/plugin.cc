#include "app/plugin/plugin.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "app/plugin/formats.h"

namespace traceconv::plugin {
namespace {

namespace fs = std::filesystem;

bool can_run(const Plugin& plugin) {
  std::error_code ignored;
  return fs::is_regular_file(plugin.path, ignored) &&
         ::access(plugin.path.c_str(), plugin.is_library() ? R_OK : X_OK) == 0;
}

std::string lacks_run_bit(const Plugin& plugin) {
  return fmt::format("{} is not executable; run chmod +x on it", plugin.title());
}

bool is_script(const fs::directory_entry& entry) {
  std::error_code ignored;
  std::string start(2, '\0');
  return entry.is_regular_file(ignored) && std::ifstream(entry.path()).read(start.data(), 2) && start == "#!";
}

std::vector<Plugin> plugins_at(const std::string& path, const Settings& settings) {
  if (::access(path.c_str(), F_OK) != 0) throw UsageError(errno_message("plugin " + path, "open"));
  if (!fs::is_directory(path)) {
    // Without a slash, the name would be searched for.
    const Plugin plugin{settings, path.find('/') == std::string::npos ? "./" + path : path};
    if (can_run(plugin)) return {plugin};
    if (fs::is_regular_file(path) && !plugin.is_library()) throw UsageError(lacks_run_bit(plugin));
    throw UsageError(plugin.title() + ": it is neither a readable .so library nor a program");
  }
  std::vector<Plugin> plugins;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (const Plugin plugin{settings, entry.path()}; can_run(plugin)) {
      plugins.push_back(plugin);
    } else if (settings.warn != nullptr && is_script(entry)) {
      settings.warn("warning: " + lacks_run_bit(plugin));
    }
  }
  std::sort(plugins.begin(), plugins.end(), [](const Plugin& a, const Plugin& b) { return a.path < b.path; });
  return plugins;
}

}  // namespace

bool Plugin::is_library() const {
  return path.ends_with(".so") || base_name(path).find(".so.") != std::string_view::npos;
}

void load(const std::vector<std::string>& paths, const Settings& settings, FormatList& formats) {
  std::set<fs::path> loaded;
  for (const std::string& path : paths) {
    for (const Plugin& plugin : plugins_at(path, settings)) {
      if (loaded.insert(fs::canonical(plugin.path)).second) add_formats(plugin, formats);
    }
  }
}

std::vector<std::string> paths_from_environment() {
  const char* variable = std::getenv("TRACECONV_PLUGIN_PATH");
  std::vector<std::string> paths;
  for (std::string_view rest = variable != nullptr ? variable : ""; !rest.empty();) {
    const std::string path(rest.substr(0, rest.find(':')));
    if (path.starts_with('/') && ::access(path.c_str(), F_OK) == 0) paths.push_back(path);
    rest.remove_prefix(std::min(path.size() + 1, rest.size()));
  }
  return paths;
}

}  // namespace traceconv::plugin
