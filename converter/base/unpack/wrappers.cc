#include "converter/base/unpack/wrappers.h"

#include <fmt/format.h>

#include <array>
#include <optional>

#include "converter/base/compression.h"
#include "converter/base/unpack/archive.h"
#include "converter/base/unpack/archive_reader.h"

namespace traceconv {
namespace {

constexpr int kMaxWrappers = 3;
constexpr uint64_t kMaxArchiveEntries = 100'000;

// Traces shrink about 20 times, and gzip cannot exceed 1032. Far beyond that, a file was made to exhaust us.
constexpr uint64_t kMaxExpansion = 4096;
constexpr uint64_t kUncheckedSize = uint64_t{256} << 20;

bool has_at(std::string_view head, size_t offset, std::string_view magic) {
  return offset <= head.size() && head.substr(offset).starts_with(magic);
}

bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b\x08"); }
bool is_xz(std::string_view head) { return has_at(head, 0, {"\3757zXZ\0", 6}); }
bool is_bzip2(std::string_view head) {
  return head.starts_with("BZh") && (has_at(head, 4, "1AY&SY") || has_at(head, 4, "\x17\x72\x45\x38\x50\x90"));
}
bool is_tar(std::string_view head) { return has_at(head, 257, {"ustar\0", 6}) || has_at(head, 257, {"ustar  \0", 8}); }
bool is_zstd(std::string_view head) {
  constexpr uint32_t kFrame = 0xfd2fb528;
  constexpr uint32_t kSkippableFrame = 0x184d2a50;  // With any low four bits; pzstd starts with one.
  if (head.size() < sizeof(uint32_t)) return false;
  const auto magic = load<uint32_t>(head.data());
  return magic == kFrame || (magic & ~0xfU) == kSkippableFrame;
}

bool is_compressed(std::string_view head) { return is_gzip(head) || is_zstd(head) || is_xz(head) || is_bzip2(head); }
// The tar of macOS keeps a file's extended attributes in one of these.
bool is_apple_double(std::string_view head) { return has_at(head, 0, {"\0\x05\x16\x07", 4}); }

class UnpackedSource final : public ByteSource {
 public:
  UnpackedSource(const char* wrapper, std::unique_ptr<Decompressor> decoder, std::string_view head,
                 std::unique_ptr<ByteSource> rest)
      : wrapper_(wrapper), decoder_(std::move(decoder)), rest_(std::move(rest)) {
    packed_.append(head);
    unread_ = packed_.view();
  }

  size_t read(char* to, size_t size) override {
    while (!ended_) {
      if (const size_t got = decoder_->decode(unread_, to, size); got != 0) return got;
      if (!decoder_->error().empty()) {
        end(fmt::format("the {} wrapper is damaged: {}", wrapper_, decoder_->error()));
      } else if (!refill()) {
        end(decoder_->at_frame_end() ? "" : fmt::format("the {} wrapper is cut short", wrapper_));
      }
    }
    return 0;
  }

  std::string damage() const override { return damage_.empty() ? rest_->damage() : damage_; }

 private:
  static constexpr size_t kReadSize = 128 << 10;

  bool refill() {
    packed_.clear();
    packed_.truncate(rest_->read(packed_.room(kReadSize), kReadSize));
    unread_ = packed_.view();
    return !unread_.empty();
  }

  void end(std::string damage) {
    ended_ = true;
    damage_ = std::move(damage);
  }

  const char* wrapper_;
  std::unique_ptr<Decompressor> decoder_;
  std::unique_ptr<ByteSource> rest_;
  Buffer packed_;
  std::string_view unread_;
  bool ended_ = false;
  std::string damage_;
};

// The current entry of a reader that someone else owns.
class EntrySource final : public ByteSource {
 public:
  explicit EntrySource(ArchiveReader& reader) : reader_(reader) {}
  size_t read(char* to, size_t size) override { return reader_.read(to, size); }

 private:
  ArchiveReader& reader_;
};

// The bytes of the only file that a zip archive's directory lists.
class OnlyFileSource final : public ByteSource {
 public:
  OnlyFileSource(const std::string& name, std::unique_ptr<ArchiveReader> reader)
      : name_(name), reader_(std::move(reader)) {}

  size_t read(char* to, size_t size) override {
    for (;;) {
      if (const size_t got = is_in_file_ ? reader_->read(to, size) : 0; got != 0) return got;
      const std::optional<ArchiveReader::Entry> entry = reader_->next();
      if (!entry) return 0;
      is_in_file_ = entry->is_file;
      if (is_in_file_ && ++files_ > 1) throw InputError(name_, "the zip archive holds files that its directory lacks");
      if (!is_in_file_) skip_entry(to, size);
    }
  }
  std::string damage() const override { return reader_->damage(); }

 private:
  void skip_entry(char* scratch, size_t size) {
    while (const size_t got = reader_->read(scratch, size)) {
      skipped_ += got;
      if (skipped_ > kUncheckedSize) throw InputError(name_, "what is no file in it takes more than 256 MiB");
    }
  }

  const std::string& name_;
  std::unique_ptr<ArchiveReader> reader_;
  bool is_in_file_ = false;
  int files_ = 0;
  uint64_t skipped_ = 0;
};

}  // namespace

bool is_zip(std::string_view head) { return head.starts_with("PK\x03\x04"); }
bool is_wrapped(std::string_view head) { return is_compressed(head) || is_zip(head) || is_tar(head); }

struct Wrapped::Totals {
  const std::string& name;
  const uint64_t& stored;
  // What has come out at each depth: of a compression, or else of an archive.
  std::array<std::array<uint64_t, 2>, kMaxWrappers + 1> unpacked{};
  uint64_t entries = 0;
};

// Refuses wrappers that unpack to far more than is stored.
class Wrapped::ExpansionGuard final : public ByteSource {
 public:
  ExpansionGuard(const Wrapped& wrapped, std::unique_ptr<ByteSource> source)
      : totals_(wrapped.totals_),
        unpacked_(totals_->unpacked[wrapped.wrappers_][wrapped.is_compressed_ ? 0 : 1]),
        source_(std::move(source)) {}

  size_t read(char* to, size_t size) override {
    const size_t got = source_->read(to, size);
    unpacked_ += got;
    if (unpacked_ > kUncheckedSize && unpacked_ / kMaxExpansion > totals_->stored) {
      throw InputError(totals_->name,
                       fmt::format("it unpacks to more than {} times its size; unpack it first", kMaxExpansion));
    }
    return got;
  }
  std::string damage() const override { return source_->damage(); }

 private:
  std::shared_ptr<Totals> totals_;
  uint64_t& unpacked_;
  std::unique_ptr<ByteSource> source_;
};

Wrapped::Wrapped(const std::string& name, const uint64_t& stored, std::string first_bytes,
                 std::unique_ptr<ByteSource> others)
    : head(std::move(first_bytes)), rest(std::move(others)), totals_(std::make_shared<Totals>(Totals{name, stored})) {}

Wrapped::Wrapped(const Wrapped& outer, std::unique_ptr<ByteSource> entry)
    : totals_(outer.totals_), wrappers_(outer.wrappers_) {
  go_on_with(std::move(entry));
}

void Wrapped::count_wrappers(int count) {
  wrappers_ += count;
  if (wrappers_ > kMaxWrappers)
    throw InputError(totals_->name, fmt::format("it is compressed more than {} times over", kMaxWrappers));
}

void Wrapped::go_on_with(std::unique_ptr<ByteSource> contents) {
  rest = std::make_unique<ExpansionGuard>(*this, std::move(contents));
  head.resize(Input::kHeadSize);
  head.resize(rest->fill(head.data(), head.size()));
}

void Wrapped::enter_only_file() {
  count_wrappers(1);
  const std::string& name = totals_->name;
  go_on_with(std::make_unique<OnlyFileSource>(
      name, std::make_unique<ArchiveReader>(name, ArchiveReader::Format::kZip, head, std::move(rest))));
}

void Wrapped::decompress() {
  while (is_compressed(head)) {
    is_compressed_ = true;
    if (const bool gzip = is_gzip(head); gzip || is_zstd(head)) {
      count_wrappers(1);
      go_on_with(std::make_unique<UnpackedSource>(
          gzip ? "gzip" : "zstd", Decompressor::create(gzip ? Codec::kGzip : Codec::kZstd), head, std::move(rest)));
      continue;
    }
    const auto format = is_xz(head) ? ArchiveReader::Format::kXz : ArchiveReader::Format::kBzip2;
    auto reader = std::make_unique<ArchiveReader>(totals_->name, format, head, std::move(rest));
    count_wrappers(reader->compressions());
    reader->next();
    go_on_with(std::move(reader));
  }
}

bool Wrapped::is_archive() const { return is_zip(head) || is_tar(head); }

// NOLINTNEXTLINE(misc-no-recursion): bounded by kMaxWrappers.
void Wrapped::unpack_into(Archive& archive, const std::string& prefix) {
  const bool zip = is_zip(head);
  if (zip || !is_compressed_) count_wrappers(1);  // A .tar.gz is one.
  ArchiveReader reader(totals_->name, zip ? ArchiveReader::Format::kZip : ArchiveReader::Format::kTar, head,
                       std::move(rest));
  while (const std::optional<ArchiveReader::Entry> entry = reader.next()) {
    if (++totals_->entries > kMaxArchiveEntries)
      throw InputError(totals_->name, fmt::format("it has more than {} entries; unpack it first", kMaxArchiveEntries));
    Wrapped member(*this, std::make_unique<EntrySource>(reader));
    if (entry->is_file && !is_apple_double(member.head)) {
      member.decompress();
      if (member.is_archive()) {
        member.unpack_into(archive, prefix + entry->name + "/");
      } else {
        archive.add(prefix + entry->name, member.head, *member.rest);
        archive.note_damage(reader.damage());
        archive.note_damage(member.rest->damage());
      }
    }
    // A damaged wrapper stops early. What it leaves counts too.
    Wrapped(*this, std::make_unique<EntrySource>(reader)).rest->skip_rest();
  }
  archive.note_damage(reader.damage());
}

}  // namespace traceconv
