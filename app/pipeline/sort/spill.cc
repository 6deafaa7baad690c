#include "app/pipeline/sort/spill.h"

#include <zstd.h>

#include <algorithm>
#include <cstddef>

#include "converter/base/compression.h"
#include "converter/base/errors.h"
#include "converter/base/memory_budget.h"
#include "converter/base/os/machine.h"

namespace traceconv {
namespace {

// A block is the events' data, each padded as in a chunk, and then their rows without the pointer. Times are stored
// as steps, which repeat more often.
constexpr size_t kStoredRowSize = offsetof(Event, data);
constexpr int kSpillLevel = -5;
constexpr size_t kSpillWriteSize = 256 << 10;

// A small share of the disk's free space, and of the memory in which the page cache can keep it.
uint64_t plain_limit_of(const File& file) {
  constexpr uint64_t kShare = 8;
  constexpr uint64_t kMost = uint64_t{2} << 30;
  return std::min({free_disk_space(file) / kShare, machine_memory() / kShare, kMost});
}

bool unpack_block(const File& file, const SpillBlock& block, char* to) {
  if (block.packed_size == block.plain_size)
    return file.read_at(block.offset, to, block.plain_size) == block.plain_size;
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (context == nullptr) throw std::bad_alloc();
  Buffer packed;
  const size_t got = file.read_at(block.offset, packed.extend(block.packed_size), block.packed_size);
  return ZSTD_decompressDCtx(context.get(), to, block.plain_size, packed.data(), got) == block.plain_size;
}

}  // namespace

void SpillFile::create() {
  file_ = File::temporary(temp_dir_);
  reserve_ = DiskReserve(file_);
  plain_limit_ = plain_limit_of(file_);
}

bool SpillFile::wants_compression() {
  const std::lock_guard lock(mutex_);
  if (!file_.is_open()) create();
  return size_ >= plain_limit_;
}

uint64_t SpillFile::append(std::string_view bytes) {
  std::unique_lock lock(mutex_);
  if (!file_.is_open()) create();
  const uint64_t offset = std::exchange(size_, size_ + bytes.size());
  reserve_.cover(file_, size_);
  lock.unlock();
  file_.write_at(offset, bytes);
  return offset;
}

std::shared_ptr<Chunk> SpillFile::read(const SpillBlock& block) const {
  auto chunk = std::make_shared<Chunk>();
  char* data = chunk->allocate(block.plain_size);
  if (!unpack_block(file_, block, data)) throw MachineError(file_.name() + " was damaged");
  const char* row = data + block.plain_size - block.events * kStoredRowSize;
  uint64_t time = 0;
  chunk->events.reserve(block.events);
  while (chunk->events.size() < block.events) {
    Event& event = chunk->events.emplace_back();
    std::memcpy(static_cast<void*>(&event), row, kStoredRowSize);
    row += kStoredRowSize;
    time += static_cast<uint64_t>(event.time_ns);
    event.time_ns = static_cast<int64_t>(time);
    event.data = data;
    data += Chunk::padded_size(event.data_size);
  }
  return chunk;
}

void SpillWriter::add(std::span<const Event> events) {
  for (const Event& event : events) {
    const size_t size = Chunk::padded_size(event.data_size);
    if (rows_.size() + data_.size() + kStoredRowSize + size > kBlockSize && !rows_.empty()) pack_block();
    char* row = rows_.extend(kStoredRowSize);
    std::memcpy(row, &event, kStoredRowSize);
    store(row,
          static_cast<uint64_t>(event.time_ns) - static_cast<uint64_t>(std::exchange(previous_ns_, event.time_ns)));
    if (size != 0) {
      char* data = data_.extend(size);
      store(data + size - sizeof(uint32_t), uint32_t{0});
      std::memcpy(data, event.data, event.data_size);
    }
  }
}

std::vector<SpillBlock> SpillWriter::finish() {
  if (!rows_.empty()) pack_block();
  if (!packed_.empty()) write_packed();
  return std::move(blocks_);
}

void SpillWriter::pack_block() {
  data_.append(rows_.view());
  const auto plain_size = static_cast<uint32_t>(data_.size());
  SpillBlock& block = blocks_.emplace_back(
      SpillBlock{packed_.size(), plain_size, plain_size, static_cast<uint32_t>(rows_.size() / kStoredRowSize)});
  if (!file_.wants_compression()) {
    const size_t padding = (kBlockSize - data_.size() % kBlockSize) % kBlockSize;
    std::fill_n(data_.extend(padding), padding, '\0');
    block.offset = file_.append(data_.view());
    ++blocks_written_;
  } else {
    compress(Codec::kZstd, kSpillLevel, data_.view(), packed_);
    if (packed_.size() - block.offset >= plain_size) {
      packed_.truncate(block.offset);
      packed_.append(data_.view());
    }
    block.packed_size = static_cast<uint32_t>(packed_.size() - block.offset);
  }
  rows_.clear();
  data_.clear();
  previous_ns_ = 0;
  if (packed_.size() >= kSpillWriteSize) write_packed();
}

void SpillWriter::write_packed() {
  const uint64_t offset = file_.append(packed_.view());
  for (; blocks_written_ < blocks_.size(); ++blocks_written_) blocks_[blocks_written_].offset += offset;
  packed_.clear();
}

}  // namespace traceconv
