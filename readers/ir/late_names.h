#pragma once

#include <string>

#include "converter/ir/reader.h"

namespace traceconv::ir_reader {

// Adds the names that were missing when a .tcir was written. That happens only if an option says where to find them,
// because the file must otherwise convert alike on every machine.
class LateNames {
 public:
  LateNames(TraceBuilder& trace, std::string file);

  static bool are_asked_for(const SymbolOptions& options);

  void prepare(Module& module) const;
  // For each frame without a symbol.
  void note_unnamed(MappingId mapping) const;

 private:
  TraceBuilder& trace_;
  std::string file_;
};

}  // namespace traceconv::ir_reader
