#include "app/pipeline/merge_rundown.h"

#include <algorithm>

#include "converter/ir/attributes.h"
#include "converter/ir/dotnet_events.h"
#include "converter/symbols/names/dotnet_names.h"

namespace traceconv {
namespace {

// A method is listed when it is loaded and again at the end. Another input's frames have no time to choose by.
void join_overlaps(std::vector<ManagedCode::Method>& methods) {
  std::stable_sort(methods.begin(), methods.end(), [](const auto& a, const auto& b) { return a.start < b.start; });
  size_t kept = 0;
  for (const ManagedCode::Method& method : methods) {
    if (kept == 0 || method.start >= methods[kept - 1].end) {
      methods[kept++] = method;
      continue;
    }
    ManagedCode::Method& last = methods[kept - 1];
    last.end = std::max(last.end, method.end);
    if (last.name != method.name) last.name = StringId::kNone;
  }
  methods.resize(kept);
}

}  // namespace

const ManagedCode::Method* ManagedCode::find(uint64_t address) const {
  const auto at = std::partition_point(methods.begin(), methods.end(), [&](auto& m) { return m.end <= address; });
  return at != methods.end() && at->start <= address && at->name != StringId::kNone ? &*at : nullptr;
}

void RundownCollector::add(const Chunk& chunk) {
  for (const Event& event : chunk.events) {
    if (event.fields_size == 0) continue;
    std::optional<bool>& names_code = names_code_[event.type];
    if (!names_code) names_code = only_names_code(catalog_[event.type]);
    if (*names_code) add_record(event);
  }
}

void RundownCollector::add_record(const Event& event) {
  args_.clear();
  append_fields_as_args(catalog_[event.type].fields, event.fields(), args_);
  const auto field = [this](std::string_view name) {
    return find_attribute(args_.view(), AttributeKind::kArg, name).value_or(Value());
  };
  const ProcessId process = catalog_[event.track].process;
  if (const Value path = field("ModuleILPath"); path.kind == ValueKind::kString) {
    const ModuleId module = catalog_.intern(Module{std::string(path.bytes)});
    if (rundown_[process].modules.insert_or_assign(field("ModuleID").bits, module).second) charge_.add(64);
  }
  const uint64_t start = field("MethodStartAddress").bits;
  const uint64_t end = start + field("MethodSize").bits;
  const Value method = field("MethodName");
  if (end <= start || method.kind != ValueKind::kString) return;
  const std::string name =
      symbols::dotnet_method_name(field("MethodNamespace").bytes, method.bytes, field("MethodSignature").bytes);
  rundown_[process].methods.push_back({start, end, field("ModuleID").bits, catalog_.intern(name)});
  charge_.add(2 * sizeof(ManagedCode::Method));
}

Rundown RundownCollector::take() {
  for (auto& entry : rundown_) join_overlaps(entry.second.methods);
  return std::exchange(rundown_, {});
}

}  // namespace traceconv
