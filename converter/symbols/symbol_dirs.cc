// --symbol-dir and the bundles of recordings, with an index of every ELF file in them by build id.
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <iterator>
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
    // Whoever opens it finds out what is wrong with it.
    if (std::error_code unknown; entry->is_regular_file(unknown) || unknown) paths.push_back(entry->path().string());
  }
  errno = error.value();
  check_machine(folder, "list");
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string build_id_of_file(std::optional<File> file) {
  try {
    return file ? ElfFile(std::move(*file), "").build_id : "";
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace

void Finder::add_symbol_archive(const std::string& path, const std::string& temp_dir) try {
  const std::shared_ptr<const Archive> archive = Input::open_archive(path, temp_dir);
  if (!archive) throw InputError(path, "not a folder or an archive");
  if (!archive->damage().empty()) throw InputError(path, archive->damage());
  std::ranges::move(archived_.add(archive), std::back_inserter(archived_binaries_));
  symbol_archives_.push_back(path);
} catch (const InputError& error) {
  throw UsageError(fmt::format("--symbol-dir {}", error.what()));
}

void Finder::add_bundle(const std::shared_ptr<const Archive>& bundle) {
  std::ranges::move(archived_.add(bundle), std::back_inserter(archived_binaries_));
  bundles_.push_back(bundle->name());
}

void Finder::add_archived(std::string_view tail, std::string_view recording, std::vector<std::string>& paths) const {
  std::ranges::copy(archived_.ending_with(recording, tail), std::back_inserter(paths));
  for (const std::string& archive : symbol_archives_)
    std::ranges::copy(archived_.ending_with(archive, tail), std::back_inserter(paths));
}

std::optional<std::string> Finder::bundled_copy(const Module& module) const {
  const std::string_view path = without_deleted_mark(module.path);
  for (const std::string_view tail : {path, base_name(path)}) {
    const std::vector<std::string> paths = archived_.ending_with(module.recording, tail);
    if (paths.size() == 1) return paths.front();
  }
  return std::nullopt;
}

std::vector<std::string> Finder::search_symbol_dirs(std::string_view build_id) {
  const std::lock_guard lock(index_mutex_);
  const auto index = [this](const std::string& path) {
    const std::string id = build_id_of_file(open_file(path));
    if (!id.empty()) symbol_dir_files_.emplace(index_key(id), path);
  };
  if (!are_folders_indexed_) {
    symbol_dir_files_.clear();  // Of a try that the machine broke off.
    for (const std::string& folder : symbol_folders_) std::ranges::for_each(files_below(folder), index);
    are_folders_indexed_ = true;
  }
  for (; indexed_binaries_ < archived_binaries_.size(); ++indexed_binaries_)
    index(archived_binaries_[indexed_binaries_]);
  std::vector<std::string> paths;
  for (auto [at, end] = symbol_dir_files_.equal_range(index_key(build_id)); at != end; ++at) {
    paths.push_back(at->second);
  }
  return paths;
}

}  // namespace traceconv::symbols
