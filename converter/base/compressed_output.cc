#include "converter/base/compressed_output.h"

#include <libdeflate.h>

#include "converter/base/compression.h"
#include "converter/base/zlib_stream.h"

namespace traceconv {
namespace {

constexpr size_t kWrapperBlockSize = 512 << 10;
constexpr int kWrapperLevel = 1;

// No name and no time stamp.
constexpr std::string_view kGzipHeader{"\x1f\x8b\x08\0\0\0\0\0\0\xff", 10};

// A piece of a deflate stream that ends on a byte, so that pieces can be joined.
void deflate_piece(std::string_view plain, bool is_last, Buffer& to) {
  constexpr int kMemoryLevel = 8;
  constexpr size_t kFlushMarkSize = 16;
  const size_t bound = compressBound(plain.size()) + kFlushMarkSize;
  char* at = to.room(bound);
  z_stream stream{};
  if (deflateInit2(&stream, kWrapperLevel, Z_DEFLATED, -MAX_WBITS, kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(at);
  stream.avail_out = static_cast<uInt>(bound);
  deflate(&stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
  to.advance_to(at + stream.total_out);
  deflateEnd(&stream);
}

}  // namespace

CompressedOutput::CompressedOutput(Wrapper wrapper, Output& to, WorkerPool& pool, const MemoryBudget& budget)
    : wrapper_(wrapper),
      to_(to),
      blocks_(
          pool, budget, [this](Block& block) { pack(block); }, [this](Block& block) { commit(block); }) {
  if (wrapper_ == Wrapper::kGzip) to_.write(kGzipHeader);
}

void CompressedOutput::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (pending_.size() == kWrapperBlockSize) submit(false);
    const std::string_view part = bytes.substr(0, kWrapperBlockSize - pending_.size());
    pending_.append(part);
    bytes.remove_prefix(part.size());
  }
}

void CompressedOutput::finish() {
  submit(true);
  blocks_.drain();
  if (wrapper_ != Wrapper::kGzip) return;
  Buffer trailer;
  trailer.put(crc_);
  trailer.put(static_cast<uint32_t>(plain_size_));
  to_.write(trailer.view());
}

void CompressedOutput::submit(bool is_last) {
  Block& block = blocks_.next();
  block.plain.swap(pending_);
  block.is_last = is_last;
  pending_.clear();
  blocks_.submit();
}

void CompressedOutput::pack(Block& block) const {
  block.packed.clear();
  if (wrapper_ == Wrapper::kGzip) {
    deflate_piece(block.plain.view(), block.is_last, block.packed);
    block.crc = libdeflate_crc32(0, block.plain.data(), block.plain.size());
  } else {
    compress(Codec::kZstd, kWrapperLevel, block.plain.view(), block.packed);
  }
}

void CompressedOutput::commit(const Block& block) {
  if (wrapper_ == Wrapper::kGzip) crc_ = crc32_combine(crc_, block.crc, static_cast<z_off_t>(block.plain.size()));
  plain_size_ += block.plain.size();
  to_.write(block.packed.view());
}

}  // namespace traceconv
