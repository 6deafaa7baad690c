#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/input.h"

namespace traceconv {

// The regular files of a zip or tar archive, unpacked one after another into a temporary file that has no name. So the
// name of a member is only a label. Once it is filled, threads may share it.
class Archive {
 public:
  struct Member {
    std::string name;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  Archive(std::string name, std::string temp_dir);

  // Its bytes are `head` and then `rest`. Throws InputError if the names take too much memory.
  void add(std::string member_name, std::string_view head, ByteSource& rest);
  // Only the first counts.
  void note_damage(std::string damage);

  const std::string& name() const { return name_; }
  const std::vector<Member>& members() const { return members_; }
  const std::string& damage() const { return damage_; }
  const File& bytes() const { return bytes_; }
  std::string head(const Member& member, size_t size) const;
  // A temporary file of its own, for libraries that want one. Messages call it `path`.
  File copy(const Member& member, std::string path) const;

 private:
  std::string name_;
  std::string temp_dir_;
  File bytes_;
  uint64_t size_ = 0;
  Buffer piece_;
  std::vector<Member> members_;
  size_t listing_bytes_ = 0;
  std::string damage_;
};

}  // namespace traceconv
