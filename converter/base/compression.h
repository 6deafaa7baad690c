// zlib, gzip and zstd, for data inside a format. Input and the output files deal with whole-file wrappers.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "converter/base/buffer.h"
#include "converter/base/errors.h"

namespace traceconv {

enum class Codec : uint8_t { kZlib, kGzip, kZstd };

// A streaming decoder. Frames or members may follow one another, and the last need not end.
class Decompressor {
 public:
  static std::unique_ptr<Decompressor> create(Codec codec);
  virtual ~Decompressor() = default;

  // Decodes from the front of `in`, which it shortens, and returns the bytes stored. A result below `size` means that
  // `in` is used up and nothing is held back, or that error() is set.
  virtual size_t decode(std::string_view& in, char* to, size_t size) = 0;
  // Whether the bytes so far end with a whole frame.
  virtual bool at_frame_end() const = 0;
  // Once it is set, nothing more is decoded.
  const std::string& error() const { return error_; }

 protected:
  std::string error_;
};

// Appends the contents of `packed`. Throws InputError if it is damaged, cut short, or holds more than `limit` bytes.
void decompress(Codec codec, std::string_view packed, size_t limit, Place place, Buffer& to);

// Appends one whole frame. The same bytes and level always give the same frame. Safe on any thread.
void compress(Codec codec, int level, std::string_view plain, Buffer& to);

}  // namespace traceconv
