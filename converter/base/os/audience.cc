#include "converter/base/os/audience.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

namespace traceconv {
namespace {

// Where a file has one, the group bits of its mode are a limit for the list's entries, and not what its group may do.
constexpr const char* kAccessList = "system.posix_acl_access";

}  // namespace

void Audience::narrow_to(const std::string& input) {
  if (!narrow_to_entry(input == "-" ? "/dev/stdin" : input)) return;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(input, ignored)) narrow_to_entry(entry.path());
}

bool Audience::narrow_to_entry(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) return false;
  const bool group_reads = (status.st_mode & S_IRGRP) != 0;
  if (!group_reads || (status.st_mode & S_IROTH) == 0) {
    const bool keeps_group = group_reads && (is_everyone_ || group_ == status.st_gid) &&
                             ::getxattr(path.c_str(), kAccessList, nullptr, 0) < 0;
    group_ = keeps_group ? std::optional(status.st_gid) : std::nullopt;
    is_everyone_ = false;
  }
  return S_ISDIR(status.st_mode);
}

unsigned Audience::creation_mode() const {
  if (is_everyone_) return 0666;
  return group_ ? 0660 : 0600;
}

void Audience::confine(const File& file) const {
  struct stat status {};
  if (is_everyone_ || ::fstat(file.descriptor(), &status) != 0) return;
  const bool keeps_group = group_ == status.st_gid && ::fgetxattr(file.descriptor(), kAccessList, nullptr, 0) < 0;
  ::fchmod(file.descriptor(), status.st_mode & (keeps_group ? 0770 : 0700));
}

void copy_permissions(const File& old, const File& file) {
  struct stat status {};
  if (::fstat(old.descriptor(), &status) != 0) return;
  const bool keeps_group = ::fchown(file.descriptor(), -1, status.st_gid) == 0;
  std::string list(std::max<ssize_t>(::fgetxattr(old.descriptor(), kAccessList, nullptr, 0), 0), '\0');
  ::fremovexattr(file.descriptor(), kAccessList);  // The folder's default.
  const bool keeps_list =
      list.empty() || (keeps_group && ::fgetxattr(old.descriptor(), kAccessList, list.data(), list.size()) > 0 &&
                       ::fsetxattr(file.descriptor(), kAccessList, list.data(), list.size(), 0) == 0);
  const mode_t group_as_others = (status.st_mode & S_IRWXO) << 3;
  ::fchmod(file.descriptor(), status.st_mode & (keeps_group && keeps_list ? 0777 : 0707 | group_as_others));
  std::ignore = ::fchown(file.descriptor(), status.st_uid, -1);
}

}  // namespace traceconv
