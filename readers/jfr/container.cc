#include "readers/jfr/container.h"

#include <fmt/format.h>

#include <algorithm>

#include "readers/jfr/loss_kinds.h"

namespace traceconv::jfr {
namespace {

constexpr uint64_t kHeaderSize = 68;
constexpr uint8_t kHasVarints = 1;
constexpr uint8_t kHasCompressedTicks = 4;

ChunkHeader read_chunk_header(ByteCursor in, uint64_t input_size, Losses& losses) {
  const Place start = in.place();
  in.set_order(ByteOrder::kBig);
  if (in.bytes(kMagic.size(), "a chunk's header") != kMagic)
    throw InputError(start, "no chunk of a Java Flight Recorder file starts here");
  const auto major = in.read<uint16_t>("the version");
  const auto minor = in.read<uint16_t>("the version");
  if (major == 0) {
    throw InputError(
        start,
        fmt::format("this is version 0.{} of JFR, from Oracle's JDK 7 or 8; JDK Mission Control opens it", minor),
        error_id::kForeignFormat);
  }
  if (major > 2)
    throw InputError(start, fmt::format("version {}.{} of JFR is not supported; 1 and 2 are", major, minor));
  const auto size = in.read<uint64_t>("a chunk's header");
  const auto last_checkpoint = in.read<uint64_t>("a chunk's header");
  const auto metadata = in.read<uint64_t>("a chunk's header");
  ChunkHeader header;
  header.clock.start_ns = in.read<int64_t>("a chunk's header");
  in.skip(sizeof(int64_t), "a chunk's header");
  header.clock.start_ticks = in.read<int64_t>("a chunk's header");
  header.clock.ticks_per_second = in.read<int64_t>("a chunk's header");
  const bool is_finished = in.read<uint8_t>("a chunk's header") == 0;
  const auto flags = static_cast<uint8_t>(in.bytes(3, "a chunk's header").back());
  if (header.clock.ticks_per_second <= 0) throw InputError(start, "the chunk's clock has no frequency");
  if ((flags & kHasVarints) == 0) throw InputError(start, "JFR without compressed integers is not supported");
  if ((flags & kHasCompressedTicks) != 0) throw InputError(start, "JFR with compressed ticks is not supported");

  // A recorder that was killed may have left the size open.
  header.is_cut = size <= kHeaderSize || size > input_size - start.offset;
  header.records = {start.offset + kHeaderSize, header.is_cut ? input_size : start.offset + size};
  const auto place_of = [&](uint64_t offset) {
    return offset >= kHeaderSize && offset < header.records.end - start.offset ? start.offset + offset : 0;
  };
  header.last_checkpoint = place_of(last_checkpoint);
  header.metadata = place_of(metadata);
  if (header.is_cut || !is_finished) {
    losses.add(kCutShort, {start.file, header.records.end}, 1,
               header.is_cut ? "the file ends inside a chunk" : "the recorder did not finish this chunk");
  }
  return header;
}

uint64_t next_magic(Window& window, uint64_t offset, uint64_t end) {
  while (end - offset >= kHeaderSize) {
    const std::string_view bytes = window.at(offset, kHeaderSize).rest();
    if (const size_t found = bytes.find(kMagic); found != std::string_view::npos) return offset + found;
    offset += bytes.size() - kMagic.size();
  }
  return end;
}

}  // namespace

int64_t TickClock::span_ns(int64_t ticks) const {
  constexpr int64_t kSecondNs = 1'000'000'000;
  if (ticks_per_second == kSecondNs) return ticks;
  if (int64_t product = 0; !__builtin_mul_overflow(ticks, kSecondNs, &product)) return product / ticks_per_second;
  return static_cast<int64_t>(
      std::clamp<__int128_t>(__int128_t{ticks} * kSecondNs / ticks_per_second, kInt64Min, kInt64Max));
}

std::vector<ChunkHeader> find_chunks(const Input& input, Losses& losses) {
  std::vector<ChunkHeader> chunks;
  Window search(input, {0, input.size()});
  Buffer bytes;
  for (uint64_t offset = 0; offset < input.size();) {
    bytes.clear();
    input.read_at(offset, bytes, kHeaderSize);
    try {
      chunks.push_back(read_chunk_header({bytes.view(), input.place(offset)}, input.size(), losses));
      offset = chunks.back().records.end;
    } catch (const InputError& error) {
      if (offset == 0) throw;
      losses.add(bytes.size() < kHeaderSize ? kCutShort : kBadChunk, input.place(offset), 1, error.cause());
      offset = next_magic(search, offset + 1, input.size());
    }
  }
  return chunks;
}

void Window::fill(uint64_t offset, uint64_t size) {
  bytes_.clear();
  start_ = offset;
  input_.read_at(offset, bytes_, std::min(std::max(size, kReadAhead), end_ - std::min(offset, end_)));
}

}  // namespace traceconv::jfr
