#include "app/cli/plugin_flags.h"

#include "app/cli/quantities.h"
#include "app/plugin/plugin.h"

namespace traceconv::cli {

std::vector<Flag> plugin_flags() {
  return {{"plugin", "PATH", "load a plugin, or a folder of them; TRACECONV_PLUGIN_PATH lists more", 0, true},
          {"plugin-timeout", "TIME", "how long a plugin may neither take nor give a byte; the default is 30s"}};
}

void add_plugins(const Arguments& arguments, Verbosity verbosity, FormatList& formats) {
  const int64_t timeout_ns =
      parse_time_ns("plugin-timeout", arguments.has("plugin-timeout") ? arguments.value("plugin-timeout") : "30s");
  if (timeout_ns <= 0) throw UsageError("--plugin-timeout must be more than 0");
  std::vector<std::string> paths = arguments.values("plugin");
  for (std::string& path : plugin::paths_from_environment()) paths.push_back(std::move(path));
  const auto say_from = [&](Verbosity least) { return verbosity >= least ? say : nullptr; };
  plugin::load(paths, {timeout_ns, say_from(Verbosity::kNormal), say_from(Verbosity::kVerbose)}, formats);
}

}  // namespace traceconv::cli
