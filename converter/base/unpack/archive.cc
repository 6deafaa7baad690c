#include "converter/base/unpack/archive.h"

#include <algorithm>

namespace traceconv {
namespace {

constexpr size_t kArchiveStep = 256 << 10;
constexpr size_t kMaxListingBytes = size_t{16} << 20;

}  // namespace

Archive::Archive(std::string name, std::string temp_dir)
    : name_(std::move(name)), temp_dir_(std::move(temp_dir)), bytes_(File::temporary(temp_dir_)) {}

void Archive::add(std::string member_name, std::string_view head, ByteSource& rest) {
  listing_bytes_ += member_name.size();
  if (listing_bytes_ > kMaxListingBytes)
    throw InputError(name_, "the names of its files take more than 16 MiB; unpack it first");
  const uint64_t start = size_;
  char* at = piece_.room(kArchiveStep);
  for (std::string_view piece = head; !piece.empty(); piece = {at, rest.fill(at, kArchiveStep)}) {
    bytes_.write(piece);
    size_ += piece.size();
  }
  members_.push_back({std::move(member_name), start, size_ - start});
}

void Archive::note_damage(std::string damage) {
  if (damage_.empty()) damage_ = std::move(damage);
}

std::string Archive::head(const Member& member, size_t size) const {
  std::string text(std::min<uint64_t>(size, member.size), '\0');
  bytes_.read_at(member.offset, text.data(), text.size());
  return text;
}

File Archive::copy(const Member& member, std::string path) const {
  File file = File::temporary(temp_dir_);
  for (uint64_t done = 0; done < member.size; done += kArchiveStep)
    file.write_at(done, head({"", member.offset + done, member.size - done}, kArchiveStep));
  file.set_name(std::move(path));
  return file;
}

}  // namespace traceconv
