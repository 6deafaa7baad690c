#include "converter/base/os/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include "converter/base/os/file.h"

namespace traceconv {
namespace {

struct FileIdentity {
  dev_t device;
  ino_t inode;
  mode_t type;
  bool operator==(const FileIdentity&) const = default;
};

// "-" stands for `descriptor`.
std::optional<FileIdentity> identity_of(const std::string& path, int descriptor) {
  struct stat status {};
  if ((path == "-" ? ::fstat(descriptor, &status) : ::stat(path.c_str(), &status)) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino, status.st_mode & S_IFMT};
}

}  // namespace

bool is_readable(const std::string& path) { return ::access(path.c_str(), R_OK) == 0; }

bool is_pipe(const std::string& input) {
  const std::optional<FileIdentity> file = identity_of(input, STDIN_FILENO);
  return file && (file->type == S_IFIFO || file->type == S_IFSOCK);
}

bool would_replace(const std::string& output, const std::string& input) {
  const std::optional<FileIdentity> file = identity_of(output, STDOUT_FILENO);
  return file && file->type == S_IFREG && file == identity_of(input, STDIN_FILENO);
}

bool is_same_output(const std::string& a, const std::string& b) {
  if (a == "-" || b == "-") return a == b;
  if (identity_of(a, -1)) return would_replace(a, b);
  const auto folder = [](const std::string& path) { return identity_of(std::string(folder_of(path)) + "/.", -1); };
  return base_name(a) == base_name(b) && folder(a) == folder(b);
}

}  // namespace traceconv
