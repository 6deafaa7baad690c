#include "writers/speedscope/record_sorter.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace traceconv::speedscope_writer {
namespace {

// The merge holds a block of each run: 2 MB for a gigabyte of records.
constexpr size_t kRunBytes = size_t{8} << 20;
constexpr size_t kRunBlockBytes = size_t{16} << 10;

std::string_view take_sized(const char*& at) {
  const size_t size = load_trusted_varint(at);
  at += size;
  return {at - size, size};
}

struct RunCursor {
  size_t next_block = 0;
  size_t block_limit = 0;
  Buffer scratch;
  std::string_view rest;
  RecordSorter::Record record{};

  bool advance(const BlockStore& blocks) {
    if (rest.empty() && next_block == block_limit) return false;
    if (rest.empty()) rest = blocks.get(next_block++, scratch);
    const char* at = rest.data();
    record.row = static_cast<uint32_t>(load_trusted_varint(at));
    record.time_ns = unzigzag(load_trusted_varint(at));
    record.bytes = take_sized(at);
    rest.remove_prefix(at - rest.data());
    return true;
  }
};

}  // namespace

void RecordSorter::add(const Record& record) {
  keys_.push_back({record.time_ns, record.row, static_cast<uint32_t>(filling_.size())});
  filling_.put_sized(record.bytes);
  if (filling_.size() + keys_.size() * sizeof(Key) >= kRunBytes) write_run();
}

void RecordSorter::write_run() {
  std::ranges::stable_sort(keys_, {}, [](const Key& key) { return std::pair(key.row, key.time_ns); });
  Buffer block;
  for (const Key& key : keys_) {
    const char* at = filling_.data() + key.offset;
    block.put_varint(key.row);
    block.put_varint(zigzag(key.time_ns));
    block.put_sized(take_sized(at));
    if (block.size() < kRunBlockBytes && &key != &keys_.back()) continue;
    blocks_.add(block.view());
    block.clear();
  }
  run_ends_.push_back(blocks_.size());
  keys_.clear();
  filling_.clear();
}

void RecordSorter::drain(const std::function<void(const Record&)>& visit) {
  write_run();
  keys_ = std::vector<Key>();
  filling_ = Buffer();
  std::vector<RunCursor> runs(run_ends_.size());
  std::vector<RunCursor*> heap;
  for (size_t i = 0; i < runs.size(); ++i) {
    runs[i].next_block = i == 0 ? 0 : run_ends_[i - 1];
    runs[i].block_limit = run_ends_[i];
    if (runs[i].advance(blocks_)) heap.push_back(&runs[i]);
  }
  const auto is_later = [](const RunCursor* a, const RunCursor* b) {
    return std::tie(a->record.row, a->record.time_ns, a) > std::tie(b->record.row, b->record.time_ns, b);
  };
  std::ranges::make_heap(heap, is_later);
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, is_later);
    RunCursor* run = heap.back();
    bool more = true;
    do {
      visit(run->record);
      more = run->advance(blocks_);
    } while (more && (heap.size() == 1 || !is_later(run, heap.front())));
    more ? void(std::ranges::push_heap(heap, is_later)) : heap.pop_back();
  }
}

}  // namespace traceconv::speedscope_writer
