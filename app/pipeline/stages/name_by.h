#pragma once

#include <string>

#include "app/pipeline/stages/stage.h"
#include "converter/analysis/slices/shown_names.h"
#include "converter/analysis/slices/slice_table.h"

namespace traceconv {

// Appends the value of an arg to the names of the slices that have it.
class NameBy final : public Filter {
 public:
  NameBy(const Workspace& workspace, const std::string& arg, Stage& next)
      : Filter(next), losses_(workspace.losses), arg_(arg), names_(workspace.catalog, arg), open_(workspace) {}

  WriterNeeds needs() const override { return kNeedsArgs; }

 private:
  struct NewName {
    std::string text;  // Empty if the slice keeps its name.

    size_t heap_bytes() const { return text.size(); }
  };

  void filter(std::span<const Event> events, Chunk& out) override;
  void flush(Chunk& out) override;

  Losses& losses_;
  std::string arg_;
  NameWithArg names_;
  SliceTable<NewName> open_;
  bool has_named_ = false;
};

}  // namespace traceconv
