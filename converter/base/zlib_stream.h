#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>
#include <string>
#include <string_view>

namespace traceconv {

// One zlib inflate stream.
class Inflater {
 public:
  enum Framing { kZlib = MAX_WBITS, kGzip = MAX_WBITS + 16 };

  explicit Inflater(Framing framing) {
    if (inflateInit2(&stream_, framing) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  bool ended() const { return ended_; }
  void restart() {
    inflateReset(&stream_);
    ended_ = false;
  }

  // Shortens `in` by what it used, and returns the bytes stored. Bad data sets `error`.
  size_t inflate(std::string_view& in, char* to, size_t size, std::string& error) {
    constexpr size_t kMaxStep = size_t{1} << 30;
    const auto offered = static_cast<uInt>(std::min(in.size(), kMaxStep));
    const auto room = static_cast<uInt>(std::min(size, kMaxStep));
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = offered;
    stream_.next_out = reinterpret_cast<Bytef*>(to);
    stream_.avail_out = room;
    const int result = ::inflate(&stream_, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    ended_ = result == Z_STREAM_END;
    if (!ended_ && result != Z_OK && result != Z_BUF_ERROR)
      error = stream_.msg != nullptr ? stream_.msg : zError(result);
    in.remove_prefix(offered - stream_.avail_in);
    return room - stream_.avail_out;
  }

 private:
  z_stream stream_{};
  bool ended_ = false;
};

}  // namespace traceconv
