#pragma once

#include <memory>
#include <string>

#include "converter/ir/code.h"
#include "converter/ir/options.h"

namespace traceconv {
class Archive;
}

namespace traceconv::symbols {

class Finder;

// Finds the files behind modules and keeps what was parsed from them. The conversions of a batch share one.
// Safe on any thread.
class Binaries {
 public:
  explicit Binaries(SymbolOptions options, const std::string& temp_dir = "");
  // It looks in the same places, and has parsed nothing yet.
  Binaries(const Binaries& other);
  ~Binaries();

  // Also looks among the files that came in one archive with a recording. No other call may be running.
  void add_bundle(const std::shared_ptr<const Archive>& bundle);
  // Call it when the machine has failed: libdw takes what it could not read then for missing from then on.
  void forget();

  // Fills in text_address, text_offset, debug_link and a missing build_id from the ELF file, if one is found that
  // matches. It reads only headers.
  void describe(Module& module);

  // For the rest of this folder.
  Finder& finder() { return *finder_; }

 private:
  std::unique_ptr<Finder> finder_;
};

}  // namespace traceconv::symbols
