// Where the files of a module may be, and whether a file is the one that was recorded.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "converter/ir/code.h"
#include "converter/ir/options.h"
#include "converter/symbols/archived_files.h"
#include "converter/symbols/cache.h"
#include "converter/symbols/debuginfod.h"
#include "converter/symbols/elf/elf_file.h"

namespace traceconv::symbols {

using SharedElf = std::shared_ptr<const ElfFile>;

// Why a module gets no names.
struct Refusal {
  enum class Kind : uint8_t { kNone, kMismatch, kDamaged };
  Kind kind = Kind::kNone;
  std::string cause;

  explicit operator bool() const { return kind != Kind::kNone; }
};

struct Found {
  SharedElf file;        // Null if there is none. A separate debug file, if only that was found.
  bool verified = true;  // False if nothing but its path ties the file to the recording.
  Refusal refusal;       // Of the first file that was turned down.
};

// Where and when a recording was made.
struct Origin {
  // Also if it names no host. This machine's files lend another's recording nothing but what a build id or an inode
  // ties to it.
  bool is_this_host = true;
  std::optional<int64_t> ended_by_ns{};  // On the wall clock.
};

// Safe on any thread.
class Finder {
 public:
  // Throws UsageError if an option names a file or folder that does not exist.
  explicit Finder(SymbolOptions options, const std::string& temp_dir = "");
  // It looks in the same places, and has parsed nothing yet.
  Finder(const Finder& other);

  // The archive that a recording came in, which has the recording's name. No other call may be running.
  void add_bundle(const std::shared_ptr<const Archive>& bundle);

  const SymbolOptions& options() const { return options_; }
  Cache& cache() { return cache_; }
  Debuginfod& debuginfod() { return debuginfod_; }

  // Recordings go by Module::recording.
  void set_origin(const std::string& recording, const Origin& origin);
  Origin origin_of(std::string_view recording);
  bool is_of_this_host(std::string_view recording) { return origin_of(recording).is_this_host; }

  // The file at a module's path, unless there is a sign that it is not the recorded one.
  std::optional<File> open_at_recorded_path(const Module& module, Refusal& refusal);
  Found find_binary(const Module& module);
  // A file with the debug information of `binary`, or else with its symbol table; may be `binary` itself, or null.
  SharedElf find_debug_file(const Module& module, const SharedElf& binary);
  // The file that .gnu_debugaltlink names: what several debug files have in common.
  SharedElf find_supplement(const ElfFile& debug_file, const std::string& path, const std::string& build_id);

  // Null if there is no regular file, or a PE file. Throws InputError for any other that is no sound ELF file.
  SharedElf open(const std::string& path);
  // As File::open_regular(), but also for the paths of files in archives, which these lists may hold.
  std::optional<File> open_file(const std::string& path) const;
  // A text that changes when the file does.
  std::string identity_of(const File& file) const;
  // The copies that perf made of a kernel's table.
  std::vector<std::string> kallsyms_paths(std::string_view build_id) const;
  // Where a file that a process wrote beside its recording may be now: in the recording's bundle, under --symfs, next
  // to the recording, in the symbol folders, and at its own path if that is on this machine.
  std::vector<std::string> side_file_paths(std::string_view recorded_path, std::string_view recording);

 private:
  void add_symbol_archive(const std::string& path, const std::string& temp_dir);
  // Where a build id would be in perf's cache, or in a symbol folder of that layout. Each is a folder of files, or in
  // old versions the binary itself.
  std::vector<std::string> perf_cache_entries(std::string_view build_id) const;
  // Adds the paths that end with `tail` in the symbol archives, and in the recording's bundle.
  void add_archived(std::string_view tail, std::string_view recording, std::vector<std::string>& paths) const;
  // The file of the recording's bundle that has the module's path, or else the only one with its name.
  std::optional<std::string> bundled_copy(const Module& module) const;
  std::vector<std::string> binary_paths(const Module& module) const;
  std::vector<std::string> paths_by_build_id(std::string_view build_id) const;
  std::vector<std::string> debug_link_paths(const Module& module, const ElfFile& binary) const;
  // Every file with this build id in the symbol folders, which are searched on the first call.
  std::vector<std::string> search_symbol_dirs(std::string_view build_id);
  // Keeps the best file so far in `found`, and says whether the search is over.
  bool try_paths(const std::vector<std::string>& paths, std::string_view build_id, Found& found);
  Found find_without_build_id(const Module& module);
  Refusal check_without_build_id(const Module& module, const File& file);
  // Whether the file at its path has nothing but that path in common with another machine's.
  bool is_stranger(const Module& module);
  Found find_vdso(const Module& module);
  SharedElf open_if_sound(const std::string& path);

  SymbolOptions options_;
  Debuginfod debuginfod_;
  std::string perf_cache_;
  std::vector<std::string> symbol_folders_;  // The two kinds of --symbol-dir.
  std::vector<std::string> symbol_archives_;
  std::vector<std::string> bundles_;
  ArchivedFiles archived_;
  std::vector<std::string> archived_binaries_;
  Cache cache_;
  std::mutex origins_mutex_;
  std::map<std::string, Origin, std::less<>> origins_;
  std::mutex index_mutex_;
  bool are_folders_indexed_ = false;
  size_t indexed_binaries_ = 0;                               // Of archived_binaries_.
  std::multimap<std::string, std::string> symbol_dir_files_;  // By build id, padded as perf does.
};

std::string_view without_deleted_mark(std::string_view path);

// One of the files that `perf inject --jit` makes of a jitdump, after the recording.
bool is_injected_path(std::string_view path);

}  // namespace traceconv::symbols
