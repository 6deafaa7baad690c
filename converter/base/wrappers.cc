#include "converter/base/wrappers.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/byte_cursor.h"
#include "converter/base/compression.h"
#include "converter/base/zlib_stream.h"

namespace traceconv {
namespace {

bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b\x08"); }
bool is_zip(std::string_view head) { return head.starts_with("PK\x03\x04"); }
bool is_zstd(std::string_view head) {
  constexpr uint32_t kFrame = 0xfd2fb528;
  constexpr uint32_t kSkippableFrame = 0x184d2a50;  // With any low four bits; pzstd starts with one.
  if (head.size() < sizeof(uint32_t)) return false;
  const auto magic = load<uint32_t>(head.data());
  return magic == kFrame || (magic & ~0xfU) == kSkippableFrame;
}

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

// The first file of a zip archive, read from the front so that a pipe works too.
class ZipEntryDecoder final : public Decompressor {
 public:
  ZipEntryDecoder(std::string name, std::optional<uint32_t> crc) : name_(std::move(name)), stated_crc_(crc) {}

  size_t decode(std::string_view& in, char* to, size_t size) override {
    if (!error_.empty()) return 0;
    size_t got = 0;
    if (!stream_.ended()) {
      got = stream_.inflate(in, to, size, error_);
      crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(to), got);
    }
    if (stream_.ended()) {
      after_.append(in.substr(0, kAfterSize - after_.size()));
      in = {};
      if (after_.size() == kAfterSize) check_what_follows();
    }
    return got;
  }

  bool at_frame_end() const override { return after_.size() == kAfterSize; }

 private:
  // Enough for the longest data descriptor and the next signature; the archive's directory alone is longer.
  static constexpr size_t kAfterSize = 28;

  void check_what_follows() {
    if (after_.find("PK\x03\x04") != std::string::npos) {
      throw InputError(name_, "the zip archive holds more than one file; unpack it first");
    }
    const size_t crc_offset = after_.starts_with("PK\x07\x08") ? 4 : 0;
    if (crc_ != stated_crc_.value_or(load<uint32_t>(after_.data() + crc_offset))) error_ = "incorrect data check";
  }

  std::string name_;
  std::optional<uint32_t> stated_crc_;  // Absent when it follows the data.
  Inflater stream_{Inflater::kRaw};
  uint32_t crc_ = 0;
  std::string after_;
};

std::unique_ptr<ByteSource> unzip(const std::string& name, std::string_view head, std::unique_ptr<ByteSource> rest) {
  constexpr uint16_t kEncrypted = 1;
  constexpr uint16_t kSizesFollow = 8;
  constexpr uint16_t kDeflate = 8;
  ByteCursor in(head, {name, 0});
  in.skip(6, "zip signature and version");
  const auto flags = in.read<uint16_t>("zip flags");
  if (in.read<uint16_t>("zip method") != kDeflate || (flags & kEncrypted) != 0) {
    in.fail("the zip archive does not start with one deflated file; unpack it first");
  }
  in.skip(4, "zip date");
  const auto crc = in.read<uint32_t>("zip checksum");
  in.skip(8, "zip sizes");
  const size_t name_size = in.read<uint16_t>("zip name size");
  in.skip(name_size + in.read<uint16_t>("zip extra size"), "zip file name");
  auto decoder =
      std::make_unique<ZipEntryDecoder>(name, (flags & kSizesFollow) != 0 ? std::nullopt : std::optional(crc));
  return std::make_unique<UnpackedSource>("zip", std::move(decoder), in.rest(), std::move(rest));
}

}  // namespace

bool is_wrapped(std::string_view head) { return is_gzip(head) || is_zstd(head) || is_zip(head); }

std::unique_ptr<ByteSource> unwrap(const std::string& name, std::string_view head, std::unique_ptr<ByteSource> rest) {
  if (is_zip(head)) return unzip(name, head, std::move(rest));
  const bool gzip = is_gzip(head);
  return std::make_unique<UnpackedSource>(
      gzip ? "gzip" : "zstd", Decompressor::create(gzip ? Codec::kGzip : Codec::kZstd), head, std::move(rest));
}

}  // namespace traceconv
