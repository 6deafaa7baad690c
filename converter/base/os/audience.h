#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "converter/base/os/file.h"

namespace traceconv {

// Who may read what is made from some inputs, beside the user who made it. At first, everyone that the umask allows.
class Audience {
 public:
  // Leaves those who may also read this file, or this folder and its files. "-" is standard input. A pipe or a device
  // tells nothing.
  void narrow_to(const std::string& input);

  // For creating a file. Its group is not known by then, so confine() must follow.
  unsigned creation_mode() const;
  // Takes the file's permissions from everyone else.
  void confine(const File& file) const;

 private:
  bool narrow_to_entry(const std::string& path);  // Returns whether it is a folder.

  bool is_everyone_ = true;
  std::optional<uint32_t> group_;
};

// Gives `file` the mode, access list, group and owner of `old`, as far as this user may, and no further readers.
void copy_permissions(const File& old, const File& file);

}  // namespace traceconv
