#pragma once

#include <memory>

#include "converter/ir/code.h"
#include "converter/ir/options.h"

namespace traceconv::symbols {

class Finder;

// Finds the files behind modules and keeps what was parsed from them. The conversions of a batch share one.
// Safe on any thread.
class Binaries {
 public:
  explicit Binaries(SymbolOptions options);
  ~Binaries();

  // Fills in text_address, text_offset, debug_link and a missing build_id from the ELF file, if one is found that
  // matches. It reads only headers.
  void describe(Module& module);

  // For the rest of this folder.
  Finder& finder() { return *finder_; }

 private:
  std::unique_ptr<Finder> finder_;
};

}  // namespace traceconv::symbols
