#include "readers/perf_script/stack_builder.h"

#include <algorithm>

#include "converter/base/os/file.h"
#include "converter/base/text/text.h"
#include "converter/symbols/names/demangle.h"
#include "converter/symbols/names/dotnet_names.h"
#include "converter/symbols/names/naming.h"
#include "readers/perf_script/perfcollect.h"

namespace traceconv::perf_script {
namespace {

constexpr size_t kAllCachesBytes = 24 << 20;
constexpr size_t kSmallestCacheBytes = 512 << 10;
constexpr size_t kMaxInlined = 1024;

bool is_kernel_address(uint64_t address) { return address >> 63 != 0; }

// The name that the symbolizer would give the same function.
Line function_named(std::string_view printed, Catalog& catalog) {
  if (const std::optional<symbols::DotnetMethod> method = symbols::parse_dotnet_method(printed))
    return {.function = catalog.intern(method->name)};
  return symbols::function_line(catalog, symbols::demangle(std::string(printed)), printed);
}

}  // namespace

Module module_named(std::string_view path, uint64_t address) {
  // perf calls anonymous memory by the map that names it.
  if (const std::optional<int64_t> pid = pid_of_perf_map(path))
    return {.path = "//anon", .kind = ModuleKind::kJit, .pid = *pid};
  Module module{.path = std::string(path)};
  if (path == "[kernel.kallsyms]" || base_name(path).starts_with("vmlinux")) {
    module.kind = ModuleKind::kKernel;
  } else if (is_kernel_address(address)) {
    module.kind = ModuleKind::kKernelModule;
  } else if (path == "[vdso]") {
    module.kind = ModuleKind::kVdso;
  } else if (path.starts_with('/')) {
    module.kind = ModuleKind::kUser;
  }
  return module;
}

StackBuilder::StackBuilder(const Workspace& workspace, const std::set<int64_t>& mapped_pids)
    : catalog_(workspace.catalog),
      mapped_pids_(mapped_pids),
      cache_bytes_(
          std::max(std::min<size_t>(kAllCachesBytes, workspace.budget.sorter_bytes()) / workspace.pool.threads(),
                   kSmallestCacheBytes)) {}

void StackBuilder::start(int64_t pid) {
  if (lines_.key_bytes() + names_.key_bytes() + modules_.key_bytes() + known_.size() * 2 * sizeof(KnownFrame) >
      cache_bytes_) {
    lines_.clear();
    known_.clear();
    names_.clear();
    functions_.clear();
    modules_.clear();
    mappings_.clear();
  }
  pid_ = pid;
  has_bad_text_ = false;
  stack_.clear();
  run_.clear();
  last_ = kNoLine;
  last_source_.reset();
}

bool StackBuilder::add(std::string_view line) {
  const uint64_t hash = hash_bytes(line);
  uint32_t index = lines_.find(line, hash);
  if (index == IndexTable::kAbsent) [[unlikely]] {
    const std::optional<FrameLine> frame = parse_frame_line(line);
    if (!frame) return false;
    known_.push_back(describe(*frame));
    index = lines_.add(line, hash).index;
  }
  settle_last();
  last_ = index;
  return true;
}

bool StackBuilder::set_source(const SourceLine& source) {
  if (last_ == kNoLine || last_source_) return false;
  last_source_ = Line{.file = catalog_.intern(source.file), .line = source.line};
  is_last_inlined_ = source.is_inlined;
  has_bad_text_ = has_bad_text_ || !is_utf8(source.file);
  return true;
}

std::span<const FrameId> StackBuilder::finish() {
  settle_last();
  last_ = kNoLine;
  if (!run_.empty()) end_run(MappingId::kNone);
  return stack_;
}

StackBuilder::KnownFrame StackBuilder::describe(const FrameLine& frame) {
  const StringIndex::Entry name = names_.add(frame.symbol);
  if (name.is_new) functions_.push_back(function_named(frame.symbol, catalog_));
  return {.address = frame.address,
          .mapping = mapping_of(frame),
          .function = functions_[name.index].function,
          .system_name = functions_[name.index].system_name,
          .is_inlined = frame.is_inlined,
          .has_bad_text = !is_utf8(frame.symbol)};
}

// The mapping has no addresses, so that nobody takes a frame's for one in memory.
MappingId StackBuilder::mapping_of(const FrameLine& frame) {
  if (frame.module.empty()) return MappingId::kNone;
  const uint64_t hash = hash_bytes(frame.module) + (is_kernel_address(frame.address) ? 1 : 0);
  const StringIndex::Entry module = modules_.add(frame.module, hash);
  if (module.is_new)
    mappings_.push_back(catalog_.intern(Mapping{catalog_.intern(module_named(frame.module, frame.address))}));
  return mappings_[module.index];
}

inline void StackBuilder::settle_last() {
  if (last_ == kNoLine) return;
  KnownFrame& known = known_[last_];
  if (known.plain != FrameId::kNone && run_.empty() && !last_source_) [[likely]] {
    stack_.push_back(known.plain);
  } else {
    settle_slowly(known);
  }
}

void StackBuilder::settle_slowly(KnownFrame& known) {
  const std::optional<Line> source = std::exchange(last_source_, std::nullopt);
  has_bad_text_ = has_bad_text_ || known.has_bad_text;
  // A run may lack the function that it was inlined into.
  if (!run_.empty() && (run_address_ != known.address || run_.size() == kMaxInlined)) end_run(MappingId::kNone);
  run_address_ = known.address;
  const bool is_alone = run_.empty() && !source;
  Line line = source.value_or(Line());
  line.function = known.function;
  line.system_name = known.system_name;
  if (line.function != StringId::kNone) run_.push_back(line);
  if (known.is_inlined || (source && is_last_inlined_)) return;

  const bool is_unknown = run_.empty() && known.mapping == MappingId::kNone && !is_kernel_address(known.address);
  if (is_unknown && mapped_pids_.contains(pid_)) {
    end_run(catalog_.intern(Mapping{catalog_.intern(Module{.kind = ModuleKind::kJit, .pid = pid_})}));
    return;
  }
  end_run(known.mapping);
  if (is_alone && !known.has_bad_text && !(is_unknown && !mapped_pids_.empty())) known.plain = stack_.back();
}

void StackBuilder::end_run(MappingId mapping) {
  stack_.push_back(catalog_.intern_frame(mapping, run_address_, false, catalog_.intern_symbol(run_)));
  run_.clear();
}

}  // namespace traceconv::perf_script
