#pragma once

#include <optional>

#include "app/pipeline/stages/stage.h"
#include "converter/ir/catalog.h"

namespace traceconv {

// Moves the lifetimes and mappings of the processes from `first` up to `limit` in time.
void shift_processes(Catalog& catalog, uint32_t first, uint32_t limit, int64_t offset_ns);

// Makes time start at zero with the first event that it is given. The catalog must be complete.
class Rebase final : public Stage {
 public:
  Rebase(Catalog& catalog, Stage& next) : catalog_(catalog), next_(next) {}

  void add(const Event& event) override;
  void finish() override { next_.finish(); }

 private:
  Catalog& catalog_;
  Stage& next_;
  std::optional<int64_t> origin_ns_;
};

}  // namespace traceconv
