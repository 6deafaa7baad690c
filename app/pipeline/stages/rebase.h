#pragma once

#include <optional>

#include "app/pipeline/stages/stage.h"
#include "converter/ir/catalog.h"

namespace traceconv {

// Moves the lifetimes and mappings of the processes from `first` up to `limit` in time.
void shift_processes(Catalog& catalog, uint32_t first, uint32_t limit, int64_t offset_ns);

// Makes time start at zero with the first event that it is given.
class Rebase final : public Filter {
 public:
  Rebase(Catalog& catalog, Stage& next) : Filter(next), catalog_(catalog) {}

  WriterNeeds needs() const override { return kNeedsCatalog; }

 private:
  void filter(std::span<const Event> events, Chunk& out) override;

  Catalog& catalog_;
  std::optional<int64_t> origin_ns_;
};

}  // namespace traceconv
