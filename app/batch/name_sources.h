#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "app/batch/listing.h"
#include "app/batch/outcome.h"
#include "converter/ir/options.h"

namespace traceconv::batch {

// Tells whether a file that lacked names could get them now. Most recordings lack some, so converting all of those
// again would keep an interrupted batch from ever ending.
class NameSources {
 public:
  explicit NameSources(const SymbolOptions& options);

  // Changes with the places where the lacking names are looked for. Nothing if one is a server. Safe on any thread.
  std::optional<uint32_t> state(const Item& item, const Outcome& outcome);

 private:
  uint32_t jit_files_in(const std::string& folder);

  const SymbolOptions& options_;
  uint32_t folders_ = 0;  // Of those that are searched by build id, as they were at the start.
  std::mutex mutex_;
  std::map<std::string, uint32_t> jit_files_;  // By folder.
};

}  // namespace traceconv::batch
