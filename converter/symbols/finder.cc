#include "converter/symbols/finder.h"

#include <elf.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <tuple>
#include <utility>

#include "converter/base/errors.h"
#include "converter/base/text/text.h"
#include "converter/symbols/elf/pe_file.h"
#include "converter/symbols/this_machine.h"

namespace traceconv::symbols {
namespace {

using Artifact = Debuginfod::Artifact;

constexpr std::string_view kDebugRoot = "/usr/lib/debug";

std::string build_id_path(std::string_view root, std::string_view build_id) {
  const std::string hex = to_hex(build_id);
  return fmt::format("{}/.build-id/{}/{}", root, hex.substr(0, 2), hex.substr(std::min<size_t>(2, hex.size())));
}

// Nothing for an option that is not given.
mode_t type_of_path(const std::string& path, std::string_view option) {
  struct stat status {};
  if (path.empty() || stat(path.c_str(), &status) == 0) return status.st_mode;
  check_machine(path, "open");
  throw UsageError(fmt::format("{} {}", option, errno_message(path, "open")));
}

void require_path(const std::string& path, std::string_view option, bool folder) {
  const mode_t type = type_of_path(path, option);
  if (!path.empty() && !(folder ? S_ISDIR(type) : S_ISREG(type)))
    throw UsageError(fmt::format("{} {}: not a {}", option, path, folder ? "folder" : "regular file"));
}

// Why the file at a module's own path cannot be the one that was mapped, or nothing.
std::string_view sign_of_change(const Module& module, const Origin& origin, const File& file) {
  struct stat now {};
  if (fstat(file.descriptor(), &now) != 0) throw errno_error(file.name(), "examine");
  if (module.inode != 0 && module.inode != now.st_ino) return "it has another inode than the recorded file";
  long generation = 0;
  if (module.inode != 0 && module.inode_generation != 0 &&
      ioctl(file.descriptor(), FS_IOC_GETVERSION, &generation) == 0 &&
      static_cast<uint32_t>(generation) != static_cast<uint32_t>(module.inode_generation)) {
    return "it has another inode than the recorded file";
  }
  struct stat recording {};
  const int failure =
      module.recording == "<stdin>" ? fstat(STDIN_FILENO, &recording) : stat(module.recording.c_str(), &recording);
  if (failure == 0 && S_ISREG(recording.st_mode) &&
      std::tie(now.st_mtim.tv_sec, now.st_mtim.tv_nsec) >
          std::tie(recording.st_mtim.tv_sec, recording.st_mtim.tv_nsec)) {
    return "it is newer than the recording";
  }
  // A pipe has no age, and a copy has its own.
  constexpr int64_t kSecond = 1'000'000'000;
  if (origin.ended_by_ns && !is_injected_path(module.path) &&
      std::pair<int64_t, int64_t>(now.st_mtim.tv_sec, now.st_mtim.tv_nsec) >
          std::pair(*origin.ended_by_ns / kSecond, *origin.ended_by_ns % kSecond)) {
    return "it is newer than the recording";
  }
  return {};
}

uint32_t crc_of(const File& file) {
  std::vector<char> block(size_t{1} << 16);
  uLong crc = 0;
  for (uint64_t offset = 0;; offset += block.size()) {
    const size_t size = file.read_at(offset, block.data(), block.size());
    crc = crc32(crc, reinterpret_cast<const Bytef*>(block.data()), static_cast<uInt>(size));
    if (size < block.size()) return static_cast<uint32_t>(crc);
  }
}

bool is_debug_file_of(const ElfFile& binary, const ElfFile& candidate) {
  if (!binary.build_id.empty()) return candidate.build_id == binary.build_id;
  return !binary.debug_link.empty() && crc_of(candidate.file) == binary.debug_link_crc;
}

}  // namespace

Finder::Finder(SymbolOptions options, const std::string& temp_dir)
    : options_(std::move(options)), debuginfod_(options_.debuginfod_urls) {
  require_path(options_.symfs, "--symfs", true);
  for (const std::string& path : options_.symbol_dirs) {
    if (path.empty() || S_ISDIR(type_of_path(path, "--symbol-dir"))) {
      symbol_folders_.push_back(path);
    } else if (options_.enabled) {
      add_symbol_archive(path, temp_dir);
    }
  }
  require_path(options_.kallsyms, "--kallsyms", false);
  require_path(options_.vmlinux, "--vmlinux", false);
  const char* home = std::getenv("HOME");
  perf_cache_ = (options_.symfs.empty() && home != nullptr ? std::string(home) : options_.symfs) + "/.debug";
}

Finder::Finder(const Finder& other)
    : options_(other.options_),
      debuginfod_(options_.debuginfod_urls),
      perf_cache_(other.perf_cache_),
      symbol_folders_(other.symbol_folders_),
      symbol_archives_(other.symbol_archives_),
      bundles_(other.bundles_),
      archived_(other.archived_),
      archived_binaries_(other.archived_binaries_) {}

void Finder::set_origin(const std::string& recording, const Origin& origin) {
  const std::lock_guard lock(origins_mutex_);
  origins_[recording] = origin;
}

Origin Finder::origin_of(std::string_view recording) {
  const std::lock_guard lock(origins_mutex_);
  const auto found = origins_.find(recording);
  return found != origins_.end() ? found->second : Origin();
}

std::optional<File> Finder::open_file(const std::string& path) const {
  return archived_.has(path) ? archived_.open(path) : File::open_regular(path);
}

SharedElf Finder::open(const std::string& path) {
  if (archived_.has(path)) {
    return cache_.get<ElfFile>("archived " + path, [&] {
      File file = archived_.open(path);
      return is_pe_file(file) ? nullptr : std::make_shared<ElfFile>(std::move(file), path);
    });
  }
  std::optional<File> file = File::open_regular(path);
  if (!file || is_pe_file(*file)) return nullptr;
  const std::string identity = identity_of(*file);
  return cache_.get<ElfFile>(fmt::format("headers {} {}", identity, path),
                             [&] { return std::make_shared<ElfFile>(std::move(*file), identity); });
}

SharedElf Finder::open_if_sound(const std::string& path) {
  try {
    return open(path);
  } catch (const InputError&) {
    return nullptr;
  }
}

std::vector<std::string> Finder::perf_cache_entries(std::string_view build_id) const {
  std::vector<std::string> entries{build_id_path(perf_cache_, build_id)};
  for (const std::string& folder : symbol_folders_) entries.push_back(build_id_path(folder, build_id));
  return entries;
}

std::vector<std::string> Finder::kallsyms_paths(std::string_view build_id) const {
  std::vector<std::string> paths = perf_cache_entries(build_id);
  for (std::string& path : paths) path += "/kallsyms";
  // In the cache, the link's name lacks the first byte of the build id, and its target has all.
  const std::string tail = to_hex(build_id.substr(1)) + "/kallsyms";
  add_archived(tail, "", paths);
  for (const std::string& bundle : bundles_)
    std::ranges::copy(archived_.ending_with(bundle, tail), std::back_inserter(paths));
  return paths;
}

std::vector<std::string> Finder::binary_paths(const Module& module) const {
  const std::string& root = options_.symfs;
  const std::string& release = module.kernel_release;
  if (module.kind == ModuleKind::kKernel) {
    return {fmt::format("{}{}/boot/vmlinux-{}", root, kDebugRoot, release),
            fmt::format("{}{}/lib/modules/{}/vmlinux", root, kDebugRoot, release),
            fmt::format("{}/boot/vmlinux-{}", root, release),
            fmt::format("{}/lib/modules/{}/build/vmlinux", root, release)};
  }
  if (!module.path.starts_with('/')) return {};
  const std::string_view path = without_deleted_mark(module.path);
  return {fmt::format("{}{}", root, path)};
}

std::vector<std::string> Finder::paths_by_build_id(std::string_view build_id) const {
  const std::string installed = build_id_path(options_.symfs + std::string(kDebugRoot), build_id);
  std::vector<std::string> paths{installed + ".debug", installed};
  for (const std::string& entry : perf_cache_entries(build_id)) {
    for (const char* file : {"/elf", "/debug", "/vdso", "", ".debug"}) paths.push_back(entry + file);
  }
  return paths;
}

std::vector<std::string> Finder::debug_link_paths(const Module& module, const ElfFile& binary) const {
  const std::string_view path = without_deleted_mark(module.path);
  const std::string root = options_.symfs + std::string(kDebugRoot);
  std::vector<std::string> paths{fmt::format("{}{}.debug", root, path), fmt::format("{}{}", root, path)};
  if (binary.debug_link.empty()) return paths;
  const std::string_view name = base_name(binary.debug_link);
  const std::string_view folder = folder_of(binary.file.name());
  paths.push_back(fmt::format("{}/{}", folder, name));
  paths.push_back(fmt::format("{}/.debug/{}", folder, name));
  paths.push_back(fmt::format("{}{}/{}", root, folder_of(path), name));
  for (const std::string& symbol_dir : symbol_folders_) paths.push_back(fmt::format("{}/{}", symbol_dir, name));
  add_archived(name, module.recording, paths);
  return paths;
}

bool Finder::try_paths(const std::vector<std::string>& paths, std::string_view build_id, Found& found) {
  for (const std::string& path : paths) {
    try {
      const SharedElf file = open(path);
      if (!file) continue;
      if (same_build_id(build_id, file->build_id)) {
        if (!found.file || file->has_code) found.file = file;
        if (file->has_code) return true;
      } else if (!found.refusal) {
        found.refusal = {Refusal::Kind::kMismatch,
                         fmt::format("{}: its build id is {}, but {} was recorded", path,
                                     file->build_id.empty() ? "missing" : to_hex(file->build_id), to_hex(build_id))};
      }
    } catch (const InputError& error) {
      if (!found.refusal) found.refusal = {Refusal::Kind::kDamaged, error.what()};
    }
  }
  return false;
}

Found Finder::find_binary(const Module& module) {
  const std::string& id = module.kind == ModuleKind::kKernel ? kernel_id_of(module) : module.build_id;
  if (module.kind == ModuleKind::kVdso) {
    if (Found found = find_vdso(module); found.file) return found;
  }
  if (id.empty()) return find_without_build_id(module);
  Found found;
  if (try_paths(binary_paths(module), id, found)) return found;
  // Nobody expects this machine's files to be those of another.
  if (options_.symfs.empty() && !is_of_this_host(module.recording)) found.refusal = {};
  if (try_paths(paths_by_build_id(id), id, found) || try_paths(search_symbol_dirs(id), id, found)) return found;
  try_paths(debuginfod_.download(Artifact::kExecutable, id), id, found);
  if (!found.file) try_paths(debuginfod_.download(Artifact::kDebugInfo, id), id, found);
  return found;
}

Found Finder::find_without_build_id(const Module& module) {
  const std::vector<std::string> paths = binary_paths(module);
  const std::optional<std::string> bundled = bundled_copy(module);
  if (module.kind == ModuleKind::kKernel || paths.empty() || (!bundled && is_stranger(module))) return {};
  Found found;
  try {
    found.file = open(bundled.value_or(paths.front()));
  } catch (const InputError& error) {
    found.refusal = {Refusal::Kind::kDamaged, error.what()};
  }
  found.verified = !bundled && options_.symfs.empty() && module.inode != 0;
  if (!found.file || bundled) return found;
  const Refusal refusal = check_without_build_id(module, found.file->file);
  return refusal ? Found{.refusal = refusal} : found;
}

Refusal Finder::check_without_build_id(const Module& module, const File& file) {
  // A copy of a tree has its own inodes and times. The user vouches for it.
  if (!options_.symfs.empty()) return {};
  std::string_view change = sign_of_change(module, origin_of(module.recording), file);
  if (change.empty() && module.inode == 0 && without_deleted_mark(module.path) != module.path) {
    change = "the recorded file was deleted";
  }
  if (change.empty()) return {};
  return {Refusal::Kind::kMismatch, fmt::format("{}: {}", file.name(), change)};
}

std::optional<File> Finder::open_at_recorded_path(const Module& module, Refusal& refusal) {
  if (const std::optional<std::string> bundled = bundled_copy(module)) return open_file(*bundled);
  const std::vector<std::string> paths = binary_paths(module);
  std::optional<File> file = paths.empty() || is_stranger(module) ? std::nullopt : File::open_regular(paths.front());
  if (file) refusal = check_without_build_id(module, *file);
  return refusal ? std::nullopt : std::move(file);
}

bool Finder::is_stranger(const Module& module) {
  return options_.symfs.empty() && module.inode == 0 && !is_of_this_host(module.recording);
}

Found Finder::find_vdso(const Module& module) {
  const SharedElf own = cache_.get<ElfFile>("vdso", own_vdso);
  if (!own) return {};
  if (!module.build_id.empty()) return {.file = same_build_id(module.build_id, own->build_id) ? own : nullptr};
  if (!is_running_kernel(module)) return {};
  return {.file = own, .verified = false};
}

SharedElf Finder::find_debug_file(const Module& module, const SharedElf& binary) {
  if (binary->has_debug_info()) return binary;
  SharedElf best = binary->section_of_type(SHT_SYMTAB) != nullptr ? binary : nullptr;
  const auto search = [&](const std::vector<std::string>& paths) {
    return std::any_of(paths.begin(), paths.end(), [&](const std::string& path) {
      const SharedElf file = open_if_sound(path);
      if (!file || !is_debug_file_of(*binary, *file)) return false;
      if (file->has_debug_info() || (!best && file->section_of_type(SHT_SYMTAB) != nullptr)) best = file;
      return file->has_debug_info();
    });
  };
  const std::string& id = binary->build_id;
  if (!id.empty() && search(paths_by_build_id(id))) return best;
  if (search(debug_link_paths(module, *binary)) || id.empty() || search(search_symbol_dirs(id))) return best;
  search(debuginfod_.download(Artifact::kDebugInfo, id));
  return best;
}

SharedElf Finder::find_supplement(const ElfFile& debug_file, const std::string& path, const std::string& build_id) {
  Found found;
  const std::string_view folder = folder_of(debug_file.file.name());
  try_paths({path.starts_with('/') ? options_.symfs + path : fmt::format("{}/{}", folder, path)}, build_id, found);
  if (!found.file) try_paths(paths_by_build_id(build_id), build_id, found);
  if (!found.file) try_paths(search_symbol_dirs(build_id), build_id, found);
  if (!found.file) try_paths(debuginfod_.download(Artifact::kDebugInfo, build_id), build_id, found);
  return found.file;
}

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  if (path.ends_with(kMark)) path.remove_suffix(kMark.size());
  return path;
}

bool is_injected_path(std::string_view path) { return base_name(path).starts_with("jitted-"); }

std::string Finder::identity_of(const File& file) const {
  if (archived_.has(file.name())) return file.name();
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0) throw errno_error(file.name(), "examine");
  return fmt::format("{}:{}:{}:{}.{}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

std::vector<std::string> Finder::side_file_paths(std::string_view recorded_path, std::string_view recording) {
  const std::string_view name = base_name(recorded_path);
  std::vector<std::string> paths = archived_.ending_with(recording, name);
  if (!options_.symfs.empty()) paths.push_back(fmt::format("{}/{}", options_.symfs, recorded_path));
  if (!recording.empty()) paths.push_back(fmt::format("{}/{}", folder_of(recording), name));
  for (const std::string& folder : symbol_folders_) paths.push_back(fmt::format("{}/{}", folder, name));
  add_archived(name, "", paths);
  if (options_.symfs.empty() && is_of_this_host(recording)) paths.emplace_back(recorded_path);
  return paths;
}

}  // namespace traceconv::symbols
