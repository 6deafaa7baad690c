#include "readers/ftrace/text/text_sources.h"

#include <zlib.h>

#include <algorithm>
#include <string>

#include "converter/base/text/text_source.h"
#include "readers/common/linux/scan.h"
#include "readers/ftrace/loss_kinds.h"

namespace traceconv::ftrace {
namespace {

constexpr size_t kSourceStep = 64 << 10;

// Unlike a gzip file, this holds exactly one stream, whatever follows it.
class AtraceSource final : public ByteSource {
 public:
  // `adb shell` on old devices turns each LF into CR LF, in the compressed bytes too.
  AtraceSource(Input& input, size_t start, Losses& losses)
      : input_(input), losses_(losses), has_added_returns_(input.head()[start - 2] == '\r') {
    input_.read(stored_, start);
    if (inflateInit(&stream_) != Z_OK) throw std::bad_alloc();
  }
  ~AtraceSource() override { inflateEnd(&stream_); }

  size_t read(char* to, size_t size) override {
    const auto room = static_cast<uInt>(std::min(size, kSourceStep));
    stream_.next_out = reinterpret_cast<Bytef*>(to);
    stream_.avail_out = room;
    while (status_ == Z_OK && stream_.avail_out == room) {
      if (stream_.avail_in == 0) read_more();
      status_ = inflate(&stream_, Z_NO_FLUSH);
      if (status_ == Z_STREAM_END) count_trailing_bytes();
    }
    return room - stream_.avail_out;
  }

  std::string damage() const override {
    if (status_ == Z_OK || status_ == Z_STREAM_END) return {};
    return stream_.msg != nullptr ? stream_.msg : "the compressed text ends early";
  }

 private:
  void count_trailing_bytes() {
    do losses_.add(kTrailingBytes, stream_.avail_in);
    while (read_more());
  }

  bool read_more() {
    stored_.clear();
    input_.read(stored_, kSourceStep);
    if (has_added_returns_) drop_added_returns();
    stream_.next_in = reinterpret_cast<Bytef*>(stored_.data());
    stream_.avail_in = static_cast<uInt>(stored_.size());
    return !stored_.empty();
  }

  void drop_added_returns() {
    while (stored_.view().ends_with('\r') && stored_.size() < 2 * kSourceStep && input_.read(stored_, 1) != 0) {
    }
    char* bytes = stored_.data();
    size_t kept = 0;
    for (size_t at = 0; at < stored_.size(); ++at) {
      if (!stored_.view().substr(at).starts_with("\r\n")) bytes[kept++] = bytes[at];
    }
    stored_.truncate(kept);
  }

  Input& input_;
  Losses& losses_;
  const bool has_added_returns_;
  Buffer stored_;
  z_stream stream_{};
  int status_ = Z_OK;
};

}  // namespace

std::optional<size_t> atrace_stream_start(std::string_view head) {
  constexpr size_t kLongestPreamble = 4096;
  const std::string_view start = head.substr(0, kLongestPreamble);
  std::string_view rest = scan::after(start, "TRACE:");
  if (!scan::take_prefix(rest, "\n") && !scan::take_prefix(rest, "\r\n")) return std::nullopt;
  const bool is_zlib = rest.size() >= 2 && rest[0] == 0x78 && scan::contains("\x01\x5e\x9c\xda", rest.substr(1, 1));
  return is_zlib ? std::optional(start.size() - rest.size()) : std::nullopt;
}

std::unique_ptr<ByteSource> open_ftrace_text(Input& input, Losses& losses) {
  if (const std::optional<size_t> start = atrace_stream_start(input.head())) {
    return std::make_unique<AtraceSource>(input, *start, losses);
  }
  return open_text(input);
}

}  // namespace traceconv::ftrace
