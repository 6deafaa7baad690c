#include "converter/analysis/profile/stack_sorter.h"

#include <algorithm>
#include <deque>
#include <numeric>

namespace traceconv {
namespace {

constexpr size_t kSortTableBytes = size_t{6} << 20;
constexpr size_t kRunBlockBytes = size_t{16} << 10;  // The merge holds one for each run.

}  // namespace

// An entry of a run is the size of the start that it shares with the entry before, the rest of its key, and its value.
class StackSorter::RunReader {
 public:
  RunReader(const BlockStore& blocks, size_t begin, size_t end) : blocks_(blocks), next_(begin), end_(end) {}

  bool advance() {
    if (rest_.empty()) {
      if (next_ == end_) return false;
      rest_ = blocks_.get(next_++, scratch_);
    }
    const char* at = rest_.data();
    key.truncate(load_trusted_varint(at));
    const size_t size = load_trusted_varint(at);
    key.append({at, size});
    at += size;
    value = unzigzag(load_trusted_varint(at));
    rest_.remove_prefix(at - rest_.data());
    return true;
  }

  Buffer key;
  int64_t value = 0;

 private:
  const BlockStore& blocks_;
  size_t next_;
  size_t end_;
  Buffer scratch_;
  std::string_view rest_;
};

void StackSorter::add(std::span<const uint32_t> stack, int64_t value) {
  key_.clear();
  char* at = key_.extend(stack.size_bytes());
  for (const uint32_t number : stack) at = store(at, byte_swap(number));
  const StringIndex::Entry key = filling_.keys.add(key_.view());
  if (key.is_new) filling_.values.push_back(0);
  filling_.values[key.index] = saturating_add(filling_.values[key.index], value);

  if (filling_.keys.memory() + filling_.values.size() * sizeof(int64_t) < kSortTableBytes) return;
  writer_.wait();
  std::swap(filling_, writing_);
  writer_.start([this] { write_run(writing_); });
}

void StackSorter::write_run(Table& table) {
  std::vector<uint32_t> order(table.keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return table.keys[a] < table.keys[b]; });

  Buffer block;
  std::string_view previous;
  for (const uint32_t index : order) {
    const std::string_view key = table.keys[index];
    const size_t shared = std::mismatch(key.begin(), key.end(), previous.begin(), previous.end()).first - key.begin();
    block.put_varint(shared);
    block.put_sized(key.substr(shared));
    block.put_varint(zigzag(table.values[index]));
    previous = key;
    if (block.size() < kRunBlockBytes && index != order.back()) continue;
    blocks_.add(block.view());
    block.clear();
  }
  run_ends_.push_back(blocks_.size());
  table.keys.clear();
  table.values.clear();
}

void StackSorter::drain(const Visit& visit) {
  writer_.wait();
  write_run(filling_);
  filling_ = {};
  writing_ = {};

  std::deque<RunReader> readers;
  std::vector<RunReader*> heap;
  for (size_t run = 0; run < run_ends_.size(); ++run) {
    RunReader& reader = readers.emplace_back(blocks_, run == 0 ? 0 : run_ends_[run - 1], run_ends_[run]);
    if (reader.advance()) heap.push_back(&reader);
  }
  const auto is_later = [](const RunReader* a, const RunReader* b) { return a->key.view() > b->key.view(); };
  std::make_heap(heap.begin(), heap.end(), is_later);

  std::vector<uint32_t> stack;
  while (!heap.empty()) {
    key_.clear();
    key_.append(heap.front()->key.view());
    int64_t value = 0;
    while (!heap.empty() && heap.front()->key.view() == key_.view()) {
      std::pop_heap(heap.begin(), heap.end(), is_later);
      value = saturating_add(value, heap.back()->value);
      if (heap.back()->advance()) {
        std::push_heap(heap.begin(), heap.end(), is_later);
      } else {
        heap.pop_back();
      }
    }
    stack.resize(key_.size() / sizeof(uint32_t));
    for (size_t i = 0; i < stack.size(); ++i) {
      stack[i] = load<uint32_t>(key_.data() + i * sizeof(uint32_t), ByteOrder::kBig);
    }
    visit(stack, value);
  }
}

}  // namespace traceconv
