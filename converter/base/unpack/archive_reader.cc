#include "converter/base/unpack/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <new>

namespace traceconv {
namespace {

constexpr size_t kArchiveReadSize = 128 << 10;
constexpr std::array kArchiveFormatNames{"zip", "tar", "xz", "bzip2"};

archive* new_reader() {
  archive* handle = archive_read_new();
  if (handle == nullptr) throw std::bad_alloc();
  return handle;
}

// libarchive drops a name that the thread's locale cannot spell.
int read_header(archive* handle, archive_entry*& entry) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  const int status = archive_read_next_header(handle, &entry);
  uselocale(before);
  return status;
}

bool is_header(int status) { return status == ARCHIVE_OK || status == ARCHIVE_WARN; }

ArchiveReader::Entry describe_entry(archive_entry* entry) {
  const char* path = archive_entry_pathname(entry);
  const std::string name = path != nullptr ? path : "";
  return {name, archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr &&
                    ("/" + name).find("/__MACOSX/") == std::string::npos};
}

struct ZipPlace {
  const Input& zip;
  int64_t offset = 0;
  std::array<char, 16 << 10> piece{};
};

la_ssize_t read_zip(archive* /*handle*/, void* data, const void** bytes) try {
  auto& place = *static_cast<ZipPlace*>(data);
  const auto size = static_cast<la_ssize_t>(place.zip.read_at(place.offset, place.piece.data(), place.piece.size()));
  place.offset += size;
  *bytes = place.piece.data();
  return size;
} catch (const MachineError&) {
  return ARCHIVE_FATAL;  // Reading the files meets it again.
}

la_int64_t seek_zip(archive* /*handle*/, void* data, la_int64_t offset, int whence) {
  auto& place = *static_cast<ZipPlace*>(data);
  const auto size = static_cast<int64_t>(place.zip.size());
  const int64_t base = whence == SEEK_END ? size : whence == SEEK_CUR ? place.offset : 0;
  return place.offset = std::clamp<int64_t>(saturating_add(base, offset), 0, size);
}

}  // namespace

// Only what is named here is linked in.
ArchiveReader::ArchiveReader(std::string name, Format format, std::string_view head, std::unique_ptr<ByteSource> rest)
    : name_(std::move(name)), format_(format), rest_(std::move(rest)), handle_(new_reader(), archive_read_free) {
  packed_.append(head);
  archive* handle = handle_.get();
  if (format == Format::kZip) {
    check(archive_read_support_format_zip_streamable(handle));
  } else if (format == Format::kTar) {
    check(archive_read_support_format_tar(handle));
  } else {
    check(format == Format::kXz ? archive_read_support_filter_xz(handle) : archive_read_support_filter_bzip2(handle));
    check(archive_read_support_format_raw(handle));
    check(archive_read_support_format_empty(handle));
  }
  check(archive_read_open(handle, this, nullptr, refill, nullptr));
}

ssize_t ArchiveReader::refill(archive* /*handle*/, void* self, const void** bytes) {
  auto& reader = *static_cast<ArchiveReader*>(self);
  try {
    Buffer& packed = reader.packed_;
    if (std::exchange(reader.is_head_given_, true)) {
      packed.clear();
      packed.truncate(reader.rest_->read(packed.room(kArchiveReadSize), kArchiveReadSize));
    }
    reader.is_used_up_ = packed.empty();
    *bytes = packed.data();
    return static_cast<ssize_t>(packed.size());
  } catch (...) {
    reader.failure_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

void ArchiveReader::check(int status) {
  if (failure_) std::rethrow_exception(failure_);
  if (status >= ARCHIVE_OK) return;
  if (archive_errno(handle_.get()) == ENOMEM) throw std::bad_alloc();
  has_ended_ |= status == ARCHIVE_FATAL;
  if (!damage_.empty()) return;
  const char* format = kArchiveFormatNames[static_cast<size_t>(format_)];
  const char* cause = archive_error_string(handle_.get());
  damage_ = has_ended_ && is_used_up_
                ? fmt::format("the {} wrapper is cut short", format)
                : fmt::format("the {} wrapper is damaged: {}", format, cause != nullptr ? cause : "bad data");
}

std::optional<ArchiveReader::Entry> ArchiveReader::next() {
  archive_entry* entry = nullptr;
  const int status = has_ended_ ? ARCHIVE_EOF : read_header(handle_.get(), entry);
  check(is_header(status) ? ARCHIVE_OK : status);  // A warning is about names and owners.
  is_in_entry_ = is_header(status);
  position_ = 0;
  if (!is_in_entry_) {
    has_ended_ = true;
    rest_->skip_rest();  // The checksum of a wrapper around it comes last.
    return std::nullopt;
  }
  if (archive_entry_is_encrypted(entry) != 0) throw InputError(name_, "the zip archive is encrypted; unpack it first");
  return describe_entry(entry);
}

// A wrong checksum comes together with the last block, which archive_read_data() would drop.
void ArchiveReader::next_block() {
  const void* bytes = nullptr;
  size_t size = 0;
  la_int64_t offset = 0;
  const int status = archive_read_data_block(handle_.get(), &bytes, &size, &offset);
  check(status);
  is_in_entry_ = status == ARCHIVE_OK;
  if (status == ARCHIVE_FATAL) return;
  zeros_ = std::max<uint64_t>(std::max<int64_t>(offset, 0), position_) - position_;
  if (bytes != nullptr) block_ = {static_cast<const char*>(bytes), size};
  position_ += zeros_ + block_.size();
}

size_t ArchiveReader::read(char* to, size_t size) {
  while (zeros_ == 0 && block_.empty() && is_in_entry_) next_block();
  if (zeros_ != 0) {
    size = std::min<uint64_t>(size, zeros_);
    std::fill_n(to, size, '\0');
    zeros_ -= size;
    return size;
  }
  size = block_.copy(to, size);
  block_.remove_prefix(size);
  return size;
}

std::string ArchiveReader::damage() const {
  const std::string outer = rest_->damage();
  return outer.empty() ? damage_ : outer;
}

int ArchiveReader::compressions() const { return std::max(1, archive_filter_count(handle_.get()) - 1); }

bool ArchiveReader::zip_has_one_file(const Input& zip) {
  ZipPlace place{zip};
  const Handle handle(new_reader(), archive_read_free);
  archive_read_support_format_zip_seekable(handle.get());
  archive_read_set_seek_callback(handle.get(), seek_zip);
  if (archive_read_open(handle.get(), &place, nullptr, read_zip, nullptr) != ARCHIVE_OK) return false;
  int files = 0;
  for (archive_entry* entry = nullptr; files < 2;) {
    if (const int status = read_header(handle.get(), entry); !is_header(status))
      return status == ARCHIVE_EOF && files == 1;
    files += describe_entry(entry).is_file ? 1 : 0;
  }
  return false;
}

}  // namespace traceconv
