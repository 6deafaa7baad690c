#include "converter/analysis/names.h"

#include "converter/base/os/file.h"
#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"

namespace traceconv {
namespace {

std::string with_detail(const std::string& name, const Process& process, std::string_view key) {
  const std::string detail = repair_utf8(find_property(process.attributes, key).value_or(Value{}).bytes);
  return name.empty() || detail.empty() ? name + detail : name + " (" + detail + ")";
}

}  // namespace

std::string unnamed_frame_name(const Catalog& catalog, const Frame& frame) {
  const std::string module = repair_utf8(base_name(catalog[catalog[frame.mapping].module].path));
  if (module.empty()) return "[unknown]";
  return module.front() == '[' ? module : "[" + module + "]";
}

std::string process_title(const Process& process) { return with_detail(process.name, process, kProcessOrigin); }

std::string process_name(const Catalog& catalog, ProcessId process) {
  if (process == ProcessId::kNone) return {};
  const Process& entry = catalog[process];
  const std::string title = process_title(entry);
  return with_detail(title.empty() ? "pid " + std::to_string(entry.pid) : title, entry, kProcessLabels);
}

}  // namespace traceconv
