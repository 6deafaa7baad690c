#include "converter/symbols/archived_files.h"

#include <elf.h>

namespace traceconv::symbols {

std::vector<std::string> ArchivedFiles::add(const std::shared_ptr<const Archive>& archive) {
  std::vector<std::string> binaries;
  for (const Archive::Member& member : archive->members()) {
    const std::string path = archive->name() + "/" + member.name;
    if (by_path_.insert_or_assign(path, Place{archive, &member}).second) by_file_name_.emplace(base_name(path), path);
    if (archive->head(member, SELFMAG) == ELFMAG) binaries.push_back(path);
  }
  return binaries;
}

File ArchivedFiles::open(const std::string& path) const {
  const Place& place = by_path_.at(path);
  return place.archive->copy(*place.member, path);
}

std::vector<std::string> ArchivedFiles::ending_with(std::string_view archive, std::string_view tail) const {
  std::vector<std::string> paths;
  for (auto [at, end] = by_file_name_.equal_range(base_name(tail)); at != end; ++at) {
    if (at->second.ends_with(tail) && by_path_.at(at->second).archive->name() == archive) paths.push_back(at->second);
  }
  return paths;
}

}  // namespace traceconv::symbols
