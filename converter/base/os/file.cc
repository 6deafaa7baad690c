#include "converter/base/os/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "converter/base/errors.h"

namespace traceconv {
namespace {

// Repeats `step(done)`, a read or a write, until `size` bytes have moved or it returns 0.
template <typename Step>
size_t transfer(const File& file, const char* action, size_t size, Step step) {
  size_t done = 0;
  while (done < size) {
    const ssize_t moved = step(done);
    if (moved == 0) break;
    if (moved > 0) {
      done += moved;
    } else if (errno != EINTR) {
      throw errno_error(file.name(), action);
    }
  }
  return done;
}

template <typename Step>
void write_all(const File& file, size_t size, Step step) {
  if (transfer(file, "write", size, step) < size) throw MachineError(file.name() + ": cannot write: it takes no more");
}

struct stat status_of(const File& file) {
  struct stat status {};
  if (::fstat(file.descriptor(), &status) != 0) throw errno_error(file.name(), "read");
  return status;
}

}  // namespace

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (is_open()) ::close(descriptor_);
}

std::optional<File> File::open_regular(const std::string& path) {
  // Opening a device can have effects, so look first; look again in case the path changed meanwhile.
  struct stat status {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) return std::nullopt;
  const int descriptor = exists ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
  if (descriptor < 0) {
    check_machine(path, "open");
    return std::nullopt;
  }
  File file(descriptor, path);
  if (!S_ISREG(status_of(file).st_mode)) return std::nullopt;
  return file;
}

File File::open_input(const std::string& path, std::string name) {
  const int descriptor =
      path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY);
  if (descriptor >= 0) return {descriptor, std::move(name)};
  check_machine(name, "open");
  throw InputError(name, errno_message("", "open").substr(2), error_id::kCannotOpen);
}

File File::temporary(const std::string& folder) {
  std::string place = folder;
  if (const char* variable = std::getenv("TMPDIR"); place.empty() && variable != nullptr) place = variable;
  if (place.empty()) place = "/tmp";
  std::string path = place + "/traceconv-XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) throw errno_error(place, "create a temporary file (see --temp-dir)");
  ::unlink(path.c_str());
  return {descriptor, "a temporary file in " + place};
}

uint64_t File::size() const { return status_of(*this).st_size; }

bool File::is_folder() const { return S_ISDIR(status_of(*this).st_mode); }

bool File::is_whole() const {
  const struct stat status = status_of(*this);
  return S_ISREG(status.st_mode) && status.st_size > 0 && ::lseek(descriptor_, 0, SEEK_CUR) == 0;
}

size_t File::read(char* to, size_t size) const {
  return transfer(*this, "read", size, [&](size_t done) { return ::read(descriptor_, to + done, size - done); });
}

size_t File::read_at(uint64_t offset, char* to, size_t size) const {
  if (offset > INT64_MAX - size) return 0;
  return transfer(*this, "read", size, [&](size_t done) {
    return ::pread(descriptor_, to + done, size - done, static_cast<off_t>(offset + done));
  });
}

std::optional<std::string> File::read_rest(size_t limit) const {
  const uint64_t stated = size();  // 0 for the files of /proc.
  if (stated > limit) return std::nullopt;
  std::string text;
  for (size_t step = stated + 4096;; step = 64 << 10) {
    const size_t before = text.size();
    text.resize(before + step);
    const size_t got = read(text.data() + before, step);
    text.resize(before + got);
    if (text.size() > limit) return std::nullopt;
    if (got < step) return text;
  }
}

void File::write(std::string_view bytes) const {
  write_all(*this, bytes.size(),
            [&](size_t done) { return ::write(descriptor_, bytes.data() + done, bytes.size() - done); });
}

void File::write(std::string_view first, std::string_view second) const {
  write_all(*this, first.size() + second.size(), [&](size_t done) {
    const auto rest = [](std::string_view bytes, size_t from) {
      return iovec{const_cast<char*>(bytes.data()) + from, bytes.size() - from};
    };
    const size_t of_first = std::min(done, first.size());
    const std::array pieces{rest(first, of_first), rest(second, done - of_first)};
    return ::writev(descriptor_, pieces.data(), pieces.size());
  });
}

void File::write_at(uint64_t offset, std::string_view bytes) const {
  write_all(*this, bytes.size(), [&](size_t done) {
    return ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
  });
}

void File::close() {
  if (is_open() && ::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) {
    throw errno_error(name_, "write");
  }
}

void check_machine(std::string_view path, std::string_view action) {
  constexpr std::array kOfThePath{0,      ENOENT, ENOTDIR, EISDIR, EACCES, EPERM,  ELOOP,     ENAMETOOLONG,
                                  EINVAL, ENXIO,  ENODEV,  ESRCH,  EBADF,  EILSEQ, EOVERFLOW, ENOKEY};
  if (std::ranges::count(kOfThePath, errno) == 0) throw errno_error(path, action);
}

std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return path.substr(0, slash == 0 ? 1 : slash);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace traceconv
