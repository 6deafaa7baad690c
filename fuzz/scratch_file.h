#pragma once

#include <string>
#include <string_view>

#include "converter/base/os/file.h"

namespace traceconv::fuzz {

// A file alone in a temporary folder, for parsers that take a path. Targets write nowhere else.
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view name);
  ~ScratchFile();

  // Replaces the contents, and returns the path.
  const std::string& fill(std::string_view bytes) const;
  const std::string& path() const { return file_.name(); }

 private:
  std::string folder_;
  File file_;
};

}  // namespace traceconv::fuzz
