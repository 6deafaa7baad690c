// The index of --symbol-dir: every ELF file below the folders, by build id.
#include <algorithm>
#include <filesystem>
#include <utility>

#include "converter/base/errors.h"
#include "converter/symbols/finder.h"

namespace traceconv::symbols {
namespace {

std::string index_key(std::string_view build_id) {
  std::string key(build_id);
  key.resize(20);
  return key;
}

// Sorted, so that the choice among copies does not depend on the file system. Links to folders are not followed.
std::vector<std::string> files_below(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> paths;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (std::error_code ignored; entry->is_regular_file(ignored)) paths.push_back(entry->path().string());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string build_id_of_file(const std::string& path) {
  try {
    std::optional<File> file = File::open_regular(path);
    return file ? ElfFile(std::move(*file), "").build_id : "";
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace

std::vector<std::string> Finder::search_symbol_dirs(std::string_view build_id) {
  const std::lock_guard lock(index_mutex_);
  if (!std::exchange(indexed_, true)) {
    for (const std::string& folder : options_.symbol_dirs) {
      for (std::string& path : files_below(folder)) {
        const std::string id = build_id_of_file(path);
        if (!id.empty()) symbol_dir_files_.emplace(index_key(id), std::move(path));
      }
    }
  }
  std::vector<std::string> paths;
  for (auto [at, end] = symbol_dir_files_.equal_range(index_key(build_id)); at != end; ++at) {
    paths.push_back(at->second);
  }
  return paths;
}

}  // namespace traceconv::symbols
