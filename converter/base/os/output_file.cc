#include "converter/base/os/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "converter/base/errors.h"
#include "converter/base/hash.h"

namespace traceconv {
namespace {

constexpr mode_t kPrivateMode = 0600;

struct Temporaries {
  std::mutex mutex;
  std::set<std::string> paths;
  std::set<int> descriptors;  // Of the open outputs.
};

// Never destroyed: a signal may come while the process exits.
Temporaries& temporaries() {
  static auto* const all = new Temporaries;
  return *all;
}

bool is_in_proc(const std::string& path) {
  struct statfs system {};
  return ::statfs(std::string(folder_of(path)).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// A link in /proc leads to an open file, whatever its text says, and so ends the walk.
std::string follow_links(std::string path) {
  constexpr int kMaxLinks = 40;
  for (int links = 0; links < kMaxLinks; ++links) {
    std::array<char, PATH_MAX> text{};
    const ssize_t size = ::readlink(path.c_str(), text.data(), text.size());
    if (size <= 0 || is_in_proc(path)) return path;
    const std::string_view target(text.data(), size);
    path = target.front() == '/' ? std::string(target) : fmt::format("{}/{}", folder_of(path), target);
  }
  errno = ELOOP;
  throw errno_error(path, "create");
}

// The descriptor of this process that `path` names, once its links are followed.
std::optional<int> descriptor_named(const std::string& path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  const std::string_view name = base_name(path);
  int number = 0;
  if (name.empty() || std::from_chars(name.data(), name.data() + name.size(), number).ptr != name.data() + name.size())
    return std::nullopt;
  std::error_code ignored;
  return std::filesystem::equivalent(folder_of(path), "/proc/self/fd", ignored) ? std::optional(number) : std::nullopt;
}

// A number that the caller left closed may have gone to another output since.
int duplicate_inherited(int descriptor) {
  const std::lock_guard lock(temporaries().mutex);
  return ::fcntl(temporaries().descriptors.contains(descriptor) ? -1 : descriptor, F_DUPFD_CLOEXEC, 3);
}

// Renaming would get round the kernel's rules for links, and for other users' files in a shared folder. So the path is
// first opened as a shell would open it, and must then be the file that our own walk has found.
File open_as_the_kernel_would(const std::string& path, const std::string& target) {
  File file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, kPrivateMode), path);
  struct stat opened {};
  struct stat found {};
  if (!file.is_open() || ::fstat(file.descriptor(), &opened) != 0 || ::lstat(target.c_str(), &found) != 0)
    throw errno_error(path, "open");
  if (target != path && (opened.st_dev != found.st_dev || opened.st_ino != found.st_ino))
    throw MachineError(path + ": the link changed while it was opened");
  return file;
}

uint64_t series_of(std::string_view path) { return hash_bytes(base_name(path)); }

std::string temporary_prefix(uint64_t series) { return fmt::format(".traceconv-{:016x}-", series); }

std::string descriptor_path(const File& file) { return fmt::format("/proc/self/fd/{}", file.descriptor()); }

}  // namespace

OutputFile::OutputFile(const std::string& path, const Audience& audience, std::string_view series)
    : path_(path == "-" ? "<stdout>" : path), series_(series_of(series.empty() ? path : series)) {
  const std::string target = path == "-" ? path : follow_links(path);
  if (const std::optional<int> descriptor = descriptor_named(target)) {
    adopt(duplicate_inherited(*descriptor), "open");
    return;
  }
  struct stat status {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode)) throw UsageError(path + ": the output is a folder");
  if (exists && (!S_ISREG(status.st_mode) || is_in_proc(target))) {
    adopt(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | (S_ISREG(status.st_mode) ? O_APPEND : 0)), "open");
    return;
  }
  target_ = target;
  if (exists) {
    refuse_read_only(path);
    const File old = open_as_the_kernel_would(path, target);
    create_temporary(kPrivateMode);
    copy_permissions(old, file_);
    return;
  }
  if (target != path) {
    open_as_the_kernel_would(path, target);
    ::unlink(target.c_str());
  }
  create_temporary(audience.creation_mode());
  audience.confine(file_);
  // ext4 keeps a replaced file safe from a power cut only if the new one's blocks were not allocated ahead.
  reserve_ = DiskReserve(file_);
}

void OutputFile::adopt(int descriptor, std::string_view action) {
  if (descriptor < 0) throw errno_error(path_, action);
  file_ = File(descriptor, path_);
  const std::lock_guard lock(temporaries().mutex);
  temporaries().descriptors.insert(descriptor);
}

// Random, because the shards of a batch may share a folder from machines whose pids are the same.
std::string OutputFile::temporary_name() const {
  uint64_t random = 0;
  if (::getrandom(&random, sizeof random, 0) < 0) throw errno_error(target_, "choose a temporary name");
  return fmt::format("{}/{}{:016x}.tmp", folder_of(target_), temporary_prefix(series_), random);
}

void OutputFile::create_temporary(unsigned mode) {
  // A file without a name leaves nothing behind even after SIGKILL. Naming it later takes /proc.
  static const bool has_proc = ::access("/proc/self/fd", F_OK) == 0;
  int descriptor =
      has_proc ? ::open(std::string(folder_of(target_)).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode) : -1;
  if (descriptor < 0) {
    std::string name = temporary_name();
    const std::lock_guard lock(temporaries().mutex);
    descriptor = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0) throw errno_error(path_, "create");
    temporary_ = *temporaries().paths.insert(std::move(name)).first;
  }
  adopt(descriptor, "create");
}

OutputFile::~OutputFile() {
  const std::lock_guard lock(temporaries().mutex);
  temporaries().descriptors.erase(file_.descriptor());
  if (temporaries().paths.erase(temporary_) != 0) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  size_ += bytes.size();
  const size_t left_over = size_ % DiskReserve::kWriteSize;
  if (left_over < bytes.size()) {
    reserve_.cover(file_, size_);
    file_.write(pending_.view(), bytes.substr(0, bytes.size() - left_over));
    pending_.clear();
    bytes.remove_prefix(bytes.size() - left_over);
  }
  pending_.append(bytes);
}

void OutputFile::close() {
  if (!file_.is_open()) return;
  file_.write(pending_.view());
  pending_ = Buffer();
  reserve_.trim(file_);
  if (!target_.empty() && temporary_.empty()) {
    std::string name = temporary_name();
    const std::lock_guard lock(temporaries().mutex);
    if (::linkat(AT_FDCWD, descriptor_path(file_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      throw errno_error(path_, "create");
    }
    temporary_ = *temporaries().paths.insert(std::move(name)).first;
  }
  {
    const std::lock_guard lock(temporaries().mutex);
    temporaries().descriptors.erase(file_.descriptor());
  }
  file_.close();
}

void OutputFile::commit() {
  close();
  if (temporary_.empty()) return;
  const std::lock_guard lock(temporaries().mutex);
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) throw errno_error(path_, "create");
  temporaries().paths.erase(temporary_);
  temporary_.clear();
}

void refuse_read_only(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return;
  if ((status.st_mode & 0222) == 0 || (::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES))
    throw MachineError(path + ": cannot replace it: it is read-only", error_id::kReadOnly);
}

void remove_left_temporaries(std::span<const std::string> paths) {
  std::map<std::string_view, std::set<std::string>> prefixes_by_folder;
  for (const std::string& path : paths) prefixes_by_folder[folder_of(path)].insert(temporary_prefix(series_of(path)));
  for (const auto& [folder, prefixes] : prefixes_by_folder) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      const std::string name = entry.path().filename();
      if (name.ends_with(".tmp") && prefixes.contains(name.substr(0, prefixes.begin()->size())))
        ::unlink(entry.path().c_str());
    }
  }
}

void abandon_outputs() {
  temporaries().mutex.lock();
  for (const std::string& path : temporaries().paths) ::unlink(path.c_str());
}

}  // namespace traceconv
