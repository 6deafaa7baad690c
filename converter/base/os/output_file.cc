#include "converter/base/os/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <mutex>
#include <set>

#include "converter/base/errors.h"

namespace traceconv {
namespace {

constexpr mode_t kNewFileMode = 0666;

struct Temporaries {
  std::mutex mutex;
  std::set<std::string> paths;
};

// Never destroyed: a signal may come while the process exits.
Temporaries& temporaries() {
  static auto* const all = new Temporaries;
  return *all;
}

// A link is written through, as the shell would, even one whose target does not exist yet.
std::string follow_links(std::string path) {
  constexpr int kMaxLinks = 40;
  for (int links = 0; links < kMaxLinks; ++links) {
    std::array<char, PATH_MAX> text{};
    const ssize_t size = ::readlink(path.c_str(), text.data(), text.size());
    if (size <= 0) return path;
    const std::string_view target(text.data(), size);
    path = target.front() == '/' ? std::string(target) : fmt::format("{}/{}", folder_of(path), target);
  }
  errno = ELOOP;
  throw MachineError(errno_message(path, "create"));
}

// Random, because the shards of a batch may share a folder from machines whose pids are the same.
std::string temporary_name_beside(const std::string& target) {
  uint64_t random = 0;
  if (::getrandom(&random, sizeof random, 0) < 0) throw MachineError(errno_message(target, "choose a temporary name"));
  return fmt::format("{}/.traceconv-{:016x}.tmp", folder_of(target), random);
}

std::string descriptor_path(const File& file) { return fmt::format("/proc/self/fd/{}", file.descriptor()); }

}  // namespace

OutputFile::OutputFile(const std::string& path) : path_(path == "-" ? "<stdout>" : path) {
  struct stat existing {};
  const bool is_stdout = path == "-" || path == "/dev/stdout";
  const bool exists = !is_stdout && ::stat(path.c_str(), &existing) == 0;
  if (exists && S_ISDIR(existing.st_mode)) throw UsageError(path + ": the output is a folder");
  if (is_stdout || (exists && !S_ISREG(existing.st_mode))) {
    const int descriptor =
        is_stdout ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0) throw MachineError(errno_message(path_, "open"));
    file_ = File(descriptor, path_);
    return;
  }
  target_ = follow_links(path);
  create_temporary();
  if (exists) ::fchmod(file_.descriptor(), existing.st_mode & 0777);
  // ext4 keeps a replaced file safe from a power cut only if the new one's blocks were not allocated ahead.
  if (!exists) reserve_ = DiskReserve(file_);
}

void OutputFile::create_temporary() {
  // A file without a name leaves nothing behind even after SIGKILL. Naming it later takes /proc.
  file_ = File(::open(std::string(folder_of(target_)).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode), path_);
  if (file_.is_open() && ::access(descriptor_path(file_).c_str(), F_OK) == 0) return;

  std::string name = temporary_name_beside(target_);
  const std::lock_guard lock(temporaries().mutex);
  const int descriptor = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kNewFileMode);
  if (descriptor < 0) throw MachineError(errno_message(path_, "create"));
  file_ = File(descriptor, path_);
  temporary_ = *temporaries().paths.insert(std::move(name)).first;
}

OutputFile::~OutputFile() {
  if (temporary_.empty()) return;
  const std::lock_guard lock(temporaries().mutex);
  ::unlink(temporary_.c_str());
  temporaries().paths.erase(temporary_);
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
    std::string name = temporary_name_beside(target_);
    const std::lock_guard lock(temporaries().mutex);
    if (::linkat(AT_FDCWD, descriptor_path(file_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      throw MachineError(errno_message(path_, "create"));
    }
    temporary_ = *temporaries().paths.insert(std::move(name)).first;
  }
  file_.close();
}

void OutputFile::commit() {
  close();
  if (temporary_.empty()) return;
  const std::lock_guard lock(temporaries().mutex);
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) throw MachineError(errno_message(path_, "create"));
  temporaries().paths.erase(temporary_);
  temporary_.clear();
}

void abandon_outputs() {
  temporaries().mutex.lock();
  for (const std::string& path : temporaries().paths) ::unlink(path.c_str());
}

}  // namespace traceconv
