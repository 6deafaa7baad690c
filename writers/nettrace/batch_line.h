#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "writers/nettrace/batch.h"

namespace traceconv::nettrace_writer {

// Has workers encode batches. One that introduces thousands of threads or frames is several times as large as usual, so
// the line is bounded by the size of its batches and not only by their number.
class BatchLine {
 public:
  BatchLine(const Workspace& workspace, std::function<void(Batch&)> commit);

  // A batch to plan. It may have the contents of an earlier one.
  Batch& next();
  void submit();
  void drain() { jobs_.drain(); }

 private:
  using Job = std::unique_ptr<Batch>;

  void commit(Job batch);

  const MemoryBudget& budget_;
  std::function<void(Batch&)> commit_;
  std::vector<Job> spares_;
  size_t most_in_flight_ = 1;  // By the size of the last that was committed.
  OrderedJobs<Job> jobs_;
};

}  // namespace traceconv::nettrace_writer
