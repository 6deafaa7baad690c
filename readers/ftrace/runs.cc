#include "readers/ftrace/runs.h"

#include <fmt/core.h>

#include <algorithm>

#include "readers/ftrace/loss_kinds.h"

namespace traceconv::ftrace {
namespace {

constexpr uint64_t kChunkHeaderSize = 8;
constexpr uint64_t kMaxChunkSize = 11 << 20;  // trace-cmd puts ten pages in a chunk.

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

  // Files differ in whether the stream's size includes the count of chunks, so this goes by the count.
  void add_compressed(const Stream& stream) {
    ByteCursor header = read_part(input_, stream.offset, 4, order_, storage_);
    if (header.remaining() < 4) return cut_short(stream);
    auto count = header.read<uint32_t>("number of chunks");
    uint64_t start = stream.offset + 4;
    uint64_t at = start;
    for (uint64_t run_bytes = 0; count > 0; --count) {
      const std::optional<Sizes> chunk = chunk_at(stream, at);
      if (!chunk) break;
      at += kChunkHeaderSize + chunk->packed;
      run_bytes += std::max(kChunkHeaderSize + chunk->packed, chunk->plain);
      if (run_bytes < run_size_) continue;
      add(stream, std::exchange(start, at), at);
      run_bytes = 0;
    }
    if (at != start) add(stream, start, at);
  }

  std::vector<Run> runs;

 private:
  struct Sizes {
    uint64_t packed;
    uint64_t plain;
  };

  std::optional<Sizes> chunk_at(const Stream& stream, uint64_t offset) {
    ByteCursor header = read_part(input_, offset, kChunkHeaderSize, order_, storage_);
    if (header.remaining() == kChunkHeaderSize) {
      const Sizes sizes{header.read<uint32_t>("compressed size"), header.read<uint32_t>("plain size")};
      if (std::max(sizes.packed, sizes.plain) > kMaxChunkSize) {
        losses_.add(kDamagedBlock, input_.place(offset), 1, "a compressed chunk is too large");
        return std::nullopt;
      }
      if (offset + kChunkHeaderSize + sizes.packed <= input_.size()) return sizes;
    }
    cut_short(stream);
    return std::nullopt;
  }

  void add(const Stream& stream, uint64_t start, uint64_t end) {
    total_size_ += end - start;
    if (total_size_ > 2 * input_.size()) throw InputError(input_.place(start), "the data of several CPUs overlaps");
    runs.push_back({&stream, start, end - start});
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
