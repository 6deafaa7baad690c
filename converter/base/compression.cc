#include "converter/base/compression.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>

#include "converter/base/zlib_stream.h"

namespace traceconv {
namespace {

template <auto kFree>
struct Deleter {
  template <typename T>
  void operator()(T* pointer) const {
    kFree(pointer);
  }
};

template <typename T>
T* allocated(T* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

class ZlibDecoder final : public Decompressor {
 public:
  explicit ZlibDecoder(Inflater::Framing framing) : stream_(framing) {}

  size_t decode(std::string_view& in, char* to, size_t size) override {
    size_t done = 0;
    while (done < size && error_.empty()) {
      if (stream_.ended()) {
        // Tape and block tools pad a file with zeros.
        in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));
        if (in.empty()) break;
        stream_.restart();
      }
      const size_t got = stream_.inflate(in, to + done, size - done, error_);
      done += got;
      if (got == 0 && in.empty()) break;
    }
    return done;
  }

  bool at_frame_end() const override { return stream_.ended(); }

 private:
  Inflater stream_;
};

class ZstdDecoder final : public Decompressor {
 public:
  size_t decode(std::string_view& in, char* to, size_t size) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer out{to, size, 0};
    while (out.pos < size && error_.empty()) {
      const size_t before = from.pos + out.pos;
      const size_t result = ZSTD_decompressStream(context_.get(), &out, &from);
      if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
      if (ZSTD_isError(result) != 0) error_ = describe(result);
      if (from.pos + out.pos == before) break;
      at_frame_end_ = result == 0;
      if (from.pos == from.size && at_frame_end_) break;
    }
    in.remove_prefix(from.pos);
    return out.pos;
  }

  bool at_frame_end() const override { return at_frame_end_; }

 private:
  static const char* describe(size_t error) {
    return ZSTD_getErrorCode(error) == ZSTD_error_frameParameter_windowTooLarge
               ? "its window is larger than 128 MiB (if it is sound, `zstd -d --long=31` unpacks it)"
               : ZSTD_getErrorName(error);
  }

  std::unique_ptr<ZSTD_DCtx, Deleter<ZSTD_freeDCtx>> context_{allocated(ZSTD_createDCtx())};
  bool at_frame_end_ = false;
};

void compress_zstd(int level, std::string_view plain, Buffer& to) {
  thread_local const std::unique_ptr<ZSTD_CCtx, Deleter<ZSTD_freeCCtx>> context(allocated(ZSTD_createCCtx()));
  const size_t bound = ZSTD_compressBound(plain.size());
  char* at = to.room(bound);
  const size_t size = ZSTD_compressCCtx(context.get(), at, bound, plain.data(), plain.size(), level);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  to.advance_to(at + size);
}

void compress_deflate(Codec codec, int level, std::string_view plain, Buffer& to) {
  thread_local std::unique_ptr<libdeflate_compressor, Deleter<libdeflate_free_compressor>> compressor;
  thread_local int compressor_level = -1;
  if (compressor_level != level) {
    compressor.reset(allocated(libdeflate_alloc_compressor(level)));
    compressor_level = level;
  }
  const size_t bound = libdeflate_gzip_compress_bound(compressor.get(), plain.size());
  char* at = to.room(bound);
  const auto run = codec == Codec::kGzip ? libdeflate_gzip_compress : libdeflate_zlib_compress;
  to.advance_to(at + run(compressor.get(), plain.data(), plain.size(), at, bound));
}

}  // namespace

std::unique_ptr<Decompressor> Decompressor::create(Codec codec) {
  if (codec == Codec::kZstd) return std::make_unique<ZstdDecoder>();
  return std::make_unique<ZlibDecoder>(codec == Codec::kGzip ? Inflater::kGzip : Inflater::kZlib);
}

void decompress(Codec codec, std::string_view packed, size_t limit, Place place, Buffer& to) {
  constexpr size_t kLeastStep = 64 << 10;
  const std::unique_ptr<Decompressor> decoder = Decompressor::create(codec);
  for (size_t done = 0;;) {
    // One byte past the limit is enough to know.
    const size_t step = std::min(std::max(kLeastStep, to.spare()) - 1, limit - done) + 1;
    char* at = to.room(step);
    const size_t got = decoder->decode(packed, at, step);
    to.advance_to(at + got);
    done += got;
    if (done > limit) throw InputError(place, fmt::format("compressed data holds more than {} bytes", limit));
    if (got < step) break;
  }
  if (!decoder->error().empty()) throw InputError(place, "compressed data is damaged: " + decoder->error());
  if (!decoder->at_frame_end()) throw InputError(place, "compressed data is cut short");
}

void compress(Codec codec, int level, std::string_view plain, Buffer& to) {
  if (codec == Codec::kZstd) {
    compress_zstd(level, plain, to);
  } else {
    compress_deflate(codec, level, plain, to);
  }
}

}  // namespace traceconv
