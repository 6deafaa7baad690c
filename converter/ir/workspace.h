#pragma once

#include "converter/base/worker_pool.h"
#include "converter/ir/catalog.h"
#include "converter/ir/losses.h"
#include "converter/ir/options.h"

namespace traceconv {

// What readers and writers of one conversion share.
struct Workspace {
  const FormatOptions& options;
  Catalog& catalog;
  Losses& losses;
  WorkerPool& pool;
  MemoryBudget& budget;
};

}  // namespace traceconv
