#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/unpack/archive.h"

namespace traceconv::symbols {

// The members of archives, each under a path as if its archive were a folder. Only this class can open such a path.
class ArchivedFiles {
 public:
  // Returns the paths of the ELF files in it.
  std::vector<std::string> add(const std::shared_ptr<const Archive>& archive);

  bool has(const std::string& path) const { return by_path_.contains(path); }
  // A copy, made now.
  File open(const std::string& path) const;
  // The paths in one archive that end with `tail`, whose last part is a whole file name.
  std::vector<std::string> ending_with(std::string_view archive, std::string_view tail) const;

 private:
  struct Place {
    std::shared_ptr<const Archive> archive;
    const Archive::Member* member = nullptr;
  };

  std::map<std::string, Place> by_path_;
  std::multimap<std::string, std::string, std::less<>> by_file_name_;
};

}  // namespace traceconv::symbols
