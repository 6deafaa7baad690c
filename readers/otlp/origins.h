#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "converter/base/string_index.h"
#include "converter/ir/reader.h"
#include "readers/otlp/values.h"

namespace traceconv::otlp {

// Where spans and samples come from. Equal resources are one process. For the ordered thread, but for the const
// methods.
class Origins {
 public:
  explicit Origins(TraceBuilder& trace);

  // These take messages, and throw MalformedMessage.
  ProcessId process_of(std::string_view resource, Values& values);
  uint32_t scope_of(std::string_view scope, Values& values);

  // For samples that name a process of their own within a resource, as a profiler of a whole host writes them.
  ProcessId process_in(ProcessId resource, int64_t pid, std::string_view name);
  TrackId track_of(ProcessId process);
  TrackId thread_of(ProcessId process, std::optional<int64_t> tid, std::string_view name);

  std::string_view args_of_scope(uint32_t scope) const { return scopes_[scope]; }

 private:
  ProcessId add_process(std::string_view name, std::string_view attributes);
  void update_charge();

  Catalog& catalog_;
  Losses& losses_;
  MemoryCharge charge_;
  StringIndex process_keys_;
  std::vector<ProcessId> processes_;  // By index in `process_keys_`.
  StringIndex track_keys_;
  std::vector<TrackId> tracks_;  // Likewise.
  StringIndex scopes_;           // Packed args.
  int64_t last_number_ = 0;
  Buffer args_;
  Buffer key_;
};

}  // namespace traceconv::otlp
