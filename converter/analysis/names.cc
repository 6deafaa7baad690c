#include "converter/analysis/names.h"

#include "converter/base/os/file.h"
#include "converter/base/text/text.h"

namespace traceconv {

std::string unnamed_frame_name(const Catalog& catalog, const Frame& frame) {
  const std::string module = repair_utf8(base_name(catalog[catalog[frame.mapping].module].path));
  if (module.empty()) return "[unknown]";
  return module.front() == '[' ? module : "[" + module + "]";
}

std::string process_name(const Catalog& catalog, ProcessId process) {
  const Process& entry = catalog[process];
  if (process == ProcessId::kNone || !entry.name.empty()) return entry.name;
  return "pid " + std::to_string(entry.pid);
}

}  // namespace traceconv
