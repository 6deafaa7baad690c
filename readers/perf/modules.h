#pragma once

#include <map>
#include <tuple>

#include "converter/ir/reader.h"
#include "readers/perf/range_history.h"
#include "readers/perf/recording.h"

namespace traceconv::perf {

// Memory that no file backs, where a JIT compiler puts its code.
bool is_anonymous(std::string_view path);
inline bool is_jit_memory(std::string_view path) { return is_anonymous(path) || path.starts_with("/memfd:"); }

// Turns the paths of mapping records into modules of the catalog.
class Modules {
 public:
  Modules(const Recording& recording, const TaskLog& log, TraceBuilder& trace)
      : recording_(recording), log_(log), trace_(trace) {}

  ModuleId of_user_map(const TaskRecord& map, int64_t namespace_pid);
  // The first mapping of the same part of the same file, in any process: its frames serve them all. kNone for code that
  // is named by the addresses of its own process.
  MappingId shared_mapping(const Mapping& mapping, bool has_jit);
  // The kernel, its modules, and the code that it generates, such as BPF programs.
  Region of_kernel_record(const TaskRecord& record, Interval& addresses);

  // The symbols that the recording has for a module. Safe on any thread once all modules are made.
  const EmbeddedFile* embedded(ModuleId module) const {
    const auto* found = embedded_.find(module);
    return found != nullptr ? *found : nullptr;
  }

 private:
  Module start_module(std::string_view path, const TaskRecord& record) const;
  ModuleId intern(const Module& module);

  const Recording& recording_;
  const TaskLog& log_;
  TraceBuilder& trace_;
  std::string kernel_build_id_ = recording_.kernel_build_id;
  std::string reference_symbol_;
  uint64_t reference_address_ = 0;
  // By path, build id, inode, its generation, and for JIT code the pid.
  std::map<std::tuple<uint32_t, uint32_t, uint64_t, uint64_t, int32_t>, ModuleId> user_modules_;
  // By module, file offset, size, and whether it lies below 4 GiB, which tells the two vdsos apart.
  std::map<std::tuple<ModuleId, uint64_t, uint64_t, bool>, MappingId> shared_mappings_;
  IdMap<ModuleId, const EmbeddedFile*> embedded_;
};

}  // namespace traceconv::perf
