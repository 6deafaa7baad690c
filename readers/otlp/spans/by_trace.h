#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/ir/workspace.h"
#include "readers/otlp/spans/record.h"

namespace traceconv::otlp {

// Brings the records of each trace together, wherever they were in the file. What does not fit in memory goes to a
// temporary file.
class ByTrace {
 public:
  using Visit = std::function<void(const SpanRecord& record, std::string_view rest)>;

  explicit ByTrace(const Workspace& workspace)
      : charge_(workspace.budget, "spans"), blocks_(workspace.options.temp_dir), writer_(workspace.pool) {}

  void add(std::string_view records);
  // By trace id, then by start, then in the order of add().
  void drain(const Visit& visit);

 private:
  class Run;

  void write_run(Buffer& records);

  MemoryCharge charge_;
  Buffer filling_;

  // These belong to `writer_` while it runs.
  Buffer writing_;
  BlockStore blocks_;
  std::vector<size_t> run_ends_;  // In blocks.
  Turns writer_;
};

}  // namespace traceconv::otlp
