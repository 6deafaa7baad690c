#include "converter/symbols/module_labels.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/os/file.h"
#include "converter/base/text/text.h"

namespace traceconv::symbols {
namespace {

constexpr std::string_view kJitLabel = "JIT code of process ";
constexpr std::string_view kBeforeBuildId = " (build id ";
constexpr std::string_view kBeforeCause = ": ";

}  // namespace

std::string label_of(const Module& module) {
  if (module.kind == ModuleKind::kJit) return fmt::format("{}{}", kJitLabel, module.pid);
  if (module.build_id.empty()) return module.path;
  return fmt::format("{}{}{})", module.path, kBeforeBuildId, to_hex(module.build_id));
}

std::string refusal_label(std::string_view file, std::string_view cause) {
  return fmt::format("{}{}{}", file, kBeforeCause, cause);
}

std::string_view path_in_label(std::string_view label) {
  return label.substr(0, std::min(label.find(kBeforeBuildId), label.find(kBeforeCause)));
}

NameSource name_source_of(std::string_view label) {
  if (label.starts_with(kJitLabel)) return NameSource::kRuntime;
  const std::string_view name = base_name(path_in_label(label));
  const bool is_module = name.ends_with(".ko") || name.substr(0, name.rfind('.')).ends_with(".ko");
  return is_module || name.starts_with("[kernel") ? NameSource::kKernel : NameSource::kBinary;
}

}  // namespace traceconv::symbols
