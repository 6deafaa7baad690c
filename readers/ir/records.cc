#include "readers/ir/records.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/text/text.h"
#include "converter/ir/limits.h"
#include "schemas/ir_stream.h"

namespace traceconv::ir_reader {

bool starts_like_stream(std::string_view head) {
  constexpr size_t kLongestHeader = 40;
  return head.starts_with('\x0a') &&
         head.substr(0, kLongestHeader).find(fmt::format("\x0a\x0c{}", ir::kMagic)) != std::string_view::npos;
}

RecordStream::RecordStream(Input& input, bool is_from_plugin) : input_(input), is_from_plugin_(is_from_plugin) {
  if (!starts_like_stream(input.head()))
    throw error_at(input.place(0), input.head(), "the stream does not start with a traceconv-ir header");
  const Wire header = next().wire();
  if (const uint64_t version = header.number(ir::Header::kVersionFieldNumber); version != ir::kVersion) {
    header.fail(fmt::format("the stream has version {}, and this traceconv reads version {}", version, ir::kVersion));
  }
}

InputError RecordStream::error_at(Place place, std::string_view bytes, std::string_view cause) const {
  constexpr size_t kLongestQuote = 40;
  const std::string_view line = cut_utf8(bytes.substr(0, bytes.find('\n')), kLongestQuote);
  if (line.empty() || line.size() == bytes.size() || printable(line) != line) return {place, cause};
  const std::string_view hint = is_from_plugin_ ? "; a plugin must print to standard error, not standard output" : "";
  return {place, fmt::format("{}: it has the text \"{}\"{}", cause, line, hint)};
}

bool RecordStream::fill(size_t bytes) {
  constexpr size_t kReadSize = 256 << 10;
  if (buffer_.size() - used_ >= bytes) return true;
  buffer_.drop_front(std::exchange(used_, 0));
  input_.read(buffer_, std::max(bytes - buffer_.size(), kReadSize));
  return buffer_.size() >= bytes;
}

StreamRecord RecordStream::next() {
  constexpr uint64_t kLengthDelimited = 2;
  const Place start = place();
  if (!fill(2 * kMaxVarintSize) && used_ == buffer_.size())
    throw InputError(start, "the stream stops without its end record");
  ByteCursor in(buffer_.view().substr(used_), start);
  const uint64_t tag = in.varint("a record's tag");
  if ((tag & 7) != kLengthDelimited || tag >> 3 == 0) throw error("no record starts here");
  const uint64_t size = in.varint("a record's size");
  if (size > 4 * kMaxRecordSize)
    throw InputError(start, fmt::format("a record has {} bytes, and the limit is {}", size, 4 * kMaxRecordSize));
  const size_t head_size = in.place().offset - start.offset;
  if (!fill(head_size + size)) throw error("the stream stops inside a record");
  used_ += head_size + size;
  return {tag >> 3, buffer_.view().substr(used_ - size, size), start};
}

}  // namespace traceconv::ir_reader
