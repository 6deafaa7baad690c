#include "app/batch/name_sources.h"

#include <cstdlib>
#include <filesystem>
#include <set>

#include "app/batch/file_state.h"
#include "converter/base/os/file.h"

namespace traceconv::batch {
namespace {

// States are added up, so that the order of a listing does not matter.
uint32_t state_of(const std::string& path) { return checksum(with_file_state(path)); }

template <typename Keep>
uint32_t state_of_entries(const std::string& folder, int depth, Keep keep) {
  using Iterator = std::filesystem::recursive_directory_iterator;
  constexpr auto kOptions = std::filesystem::directory_options::skip_permission_denied |
                            std::filesystem::directory_options::follow_directory_symlink;
  uint32_t state = 0;
  std::error_code error;
  std::set<std::filesystem::path> links;
  for (Iterator entry(folder, kOptions, error); !error && entry != Iterator(); entry.increment(error)) {
    std::error_code ignored;
    const bool is_known = entry->is_symlink(ignored) && !links.insert(canonical(entry->path(), ignored)).second;
    if (entry.depth() + 1 == depth || is_known) entry.disable_recursion_pending();
    if (keep(entry->path())) state += state_of(entry->path());
  }
  return state;
}

}  // namespace

NameSources::NameSources(const SymbolOptions& options) : options_(options) {
  const auto is_file = [](const std::filesystem::path& path) {
    std::error_code ignored;
    return is_regular_file(path, ignored);
  };
  for (const std::string& path : options.symbol_dirs)
    folders_ += is_file(path) ? state_of(path) : state_of_entries(path, INT32_MAX, is_file);
  const char* home = std::getenv("HOME");
  const std::string cache = options.symfs.empty() && home != nullptr ? home : options.symfs;
  for (const std::string& folder : {options.symfs + "/usr/lib/debug/.build-id", cache + "/.debug/.build-id"})
    folders_ += state_of_entries(folder, 1, [](const auto&) { return true; });
}

std::optional<uint32_t> NameSources::state(const Item& item, const Outcome& outcome) {
  if (!options_.debuginfod_urls.empty()) return std::nullopt;
  uint32_t state = folders_ + jit_files_in(std::string(folder_of(item.resolved)));
  if (!options_.symfs.empty()) state += jit_files_in(options_.symfs + "/tmp");
  for (const std::string& module : outcome.unnamed_modules) {
    if (!module.starts_with('/') && !module.starts_with(options_.symfs + "/")) continue;
    const std::string path = module.starts_with(options_.symfs) ? module : options_.symfs + module;
    state += state_of(path) + state_of(path + ".debug");
  }
  return state;
}

uint32_t NameSources::jit_files_in(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = jit_files_.try_emplace(folder);
  if (is_new) {
    known->second = state_of_entries(folder, 1, [](const std::filesystem::path& path) {
      return path.extension() == ".map" || path.extension() == ".dump";
    });
  }
  return known->second;
}

}  // namespace traceconv::batch
