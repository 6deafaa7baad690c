#pragma once

#include <memory>

#include "converter/ir/code.h"
#include "converter/ir/options.h"

namespace traceconv::symbols {

// Finds the files behind modules and keeps what was parsed from them. The conversions of a batch share one.
// Safe on any thread.
class Binaries {
 public:
  explicit Binaries(SymbolOptions options);
  ~Binaries();

  // Fills in text_address, text_offset, debug_link and a missing build_id from the ELF file, if one is found that
  // matches. It reads only headers.
  void describe(Module& module);

 private:
  SymbolOptions options_;
};

}  // namespace traceconv::symbols
