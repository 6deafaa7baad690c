#include "readers/ftrace/dat/runs.h"

#include <fmt/format.h>

#include <algorithm>

#include "readers/ftrace/loss_kinds.h"

namespace traceconv::ftrace {
namespace {

constexpr uint64_t kCountSize = 4;
constexpr uint64_t kChunkHeaderSize = 8;
constexpr uint64_t kMaxChunkSize = 11 << 20;  // trace-cmd puts ten pages in a chunk.
constexpr std::string_view kBadChunkHeader = "the header of a compressed chunk is damaged";

struct ChunkSizes {
  uint64_t packed = 0;
  uint64_t plain = 0;

  static ChunkSizes at(const char* header, ByteOrder order) {
    return {load<uint32_t>(header, order), load<uint32_t>(header + 4, order)};
  }
  bool are_possible() const { return packed != 0 && std::max(packed, plain) <= kMaxChunkSize; }
};

// The sorter holds the rows of about one run for each stream, so many streams get short runs.
uint64_t run_size_for(size_t streams) { return std::clamp<uint64_t>((8 << 20) / (streams + 1), 16 << 10, 256 << 10); }

class RunPlanner {
 public:
  RunPlanner(const Input& input, size_t streams, ByteOrder order, Losses& losses)
      : input_(input), run_size_(run_size_for(streams)), order_(order), losses_(losses) {}

  void add_plain(const Stream& stream) {
    const uint64_t start = std::min(stream.offset, input_.size());
    const uint64_t end = start + std::min(stream.size, input_.size() - start);
    if (end - start < stream.size) cut_short(stream);
    const uint64_t page_size = std::max<uint32_t>(stream.page_size, 1);
    const uint64_t step = std::max<uint64_t>(run_size_ / page_size, 1) * page_size;
    for (uint64_t at = start; at < end; at += step) add(stream, at, std::min(at + step, end));
  }

  // Files differ in whether the stream's size includes the count of chunks, so this goes by the count until damage.
  void add_compressed(const Stream& stream) {
    ByteCursor header = read_part(input_, stream.offset, kCountSize, order_, storage_);
    if (header.remaining() < kCountSize) return cut_short(stream);
    const auto count = header.read<uint32_t>("number of chunks");
    const uint64_t end = stream.offset + std::min(stream.size, input_.size() - stream.offset);
    uint64_t at = stream.offset + kCountSize;
    const bool is_count_lost = count == 0 && at < end;
    if (!is_count_lost && add_chunks(stream, at, count, UINT64_MAX)) return;
    losses_.add(kDamagedBlock, input_.place(is_count_lost ? stream.offset : at), 1, kBadChunkHeader);
    while ((at = find_chunk(stream, at, end)) < end && !add_chunks(stream, at, UINT32_MAX, end))
      losses_.add(kDamagedBlock, input_.place(at), 1, kBadChunkHeader);
  }

  std::vector<Run> runs;

 private:
  // Adds up to `count` chunks that start before `end`, and moves `at` past them. False if it stops at a bad header.
  bool add_chunks(const Stream& stream, uint64_t& at, uint32_t count, uint64_t end) {
    uint64_t start = at;
    bool is_sound = true;
    for (uint64_t run_bytes = 0; count > 0 && at + kChunkHeaderSize < end; --count) {
      const ByteCursor header = read_part(input_, at, kChunkHeaderSize, order_, storage_);
      const bool has_header = header.remaining() == kChunkHeaderSize;
      const ChunkSizes chunk = has_header ? ChunkSizes::at(header.rest().data(), order_) : ChunkSizes();
      is_sound = !has_header || chunk.are_possible();
      if (!is_sound) break;
      if (at + kChunkHeaderSize + chunk.packed > input_.size()) {
        cut_short(stream);
        break;
      }
      at += kChunkHeaderSize + chunk.packed;
      run_bytes += std::max(kChunkHeaderSize + chunk.packed, chunk.plain);
      if (run_bytes < run_size_) continue;
      add(stream, std::exchange(start, at), at);
      run_bytes = 0;
    }
    if (at != start) add(stream, start, at);
    return is_sound;
  }

  // The first place from `at` on that has the sizes of whole pages and then the codec's magic number, or else `end`.
  uint64_t find_chunk(const Stream& stream, uint64_t at, uint64_t end) {
    constexpr size_t kStep = 4096;
    constexpr size_t kLook = kChunkHeaderSize + 4;
    const std::string_view magic = stream.codec == Codec::kZstd ? "\x28\xb5\x2f\xfd" : "\x78";
    while (at + kLook <= end) {
      std::string_view bytes = read_part(input_, at, std::min<uint64_t>(kStep, end - at), order_, storage_).rest();
      for (; bytes.size() >= kLook; bytes.remove_prefix(1)) {
        const ChunkSizes chunk = ChunkSizes::at(bytes.data(), order_);
        if (chunk.are_possible() && chunk.plain % std::max<uint32_t>(stream.page_size, 1) == 0 &&
            bytes.substr(kChunkHeaderSize).starts_with(magic)) {
          return at;
        }
        claim(at++, 1);
      }
    }
    return end;
  }

  void add(const Stream& stream, uint64_t start, uint64_t end) {
    claim(start, end - start);
    runs.push_back({&stream, start, end - start});
  }

  // Streams that share bytes could make a small file take any time.
  void claim(uint64_t start, uint64_t size) {
    total_size_ += size;
    if (total_size_ > 2 * input_.size()) throw InputError(input_.place(start), "the data of several CPUs overlaps");
  }

  void cut_short(const Stream& stream) {
    losses_.add(kCutShort, input_.place(input_.size()), 1,
                fmt::format("the data of CPU {} goes beyond the end of the file", stream.cpu));
  }

  const Input& input_;
  const uint64_t run_size_;
  const ByteOrder order_;
  Losses& losses_;
  Buffer storage_;
  uint64_t total_size_ = 0;
};

}  // namespace

std::vector<Run> plan_runs(const Input& input, const std::vector<Stream>& streams, ByteOrder order, Losses& losses) {
  RunPlanner planner(input, streams.size(), order, losses);
  for (const Stream& stream : streams) {
    if (stream.codec) {
      planner.add_compressed(stream);
    } else {
      planner.add_plain(stream);
    }
  }
  return std::move(planner.runs);
}

std::string_view RunLoader::load(const Input& input, const Run& run, ByteOrder order, Losses* losses) {
  ByteCursor in = read_part(input, run.offset, run.size, order, stored_);
  if (!run.stream->codec) return in.rest();
  plain_.clear();
  while (!in.empty()) {
    const Place place = in.place();
    const auto packed_size = in.read<uint32_t>("compressed size");
    const auto plain_size = in.read<uint32_t>("plain size");
    const std::string_view packed = in.bytes(packed_size, "compressed chunk");
    const size_t start = plain_.size();
    try {
      decompress(*run.stream->codec, packed, plain_size, place, plain_);
      if (plain_.size() - start != plain_size) throw InputError(place, "a chunk is shorter than it says");
    } catch (const InputError& error) {
      plain_.truncate(start);
      if (losses != nullptr) losses->add(kDamagedBlock, place, 1, error.cause());
    }
  }
  return plain_.view();
}

}  // namespace traceconv::ftrace
