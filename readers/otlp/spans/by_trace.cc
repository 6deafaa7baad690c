#include "readers/otlp/spans/by_trace.h"

#include <algorithm>
#include <deque>
#include <tuple>

namespace traceconv::otlp {
namespace {

constexpr size_t kRunBytes = size_t{6} << 20;
// The merge holds a block of each run. So the rest of a larger record is a block of its own, and is read when it is
// due.
constexpr size_t kBlockBytes = size_t{32} << 10;

}  // namespace

class ByTrace::Run {
 public:
  Run(const BlockStore& blocks, size_t begin, size_t end) : blocks_(blocks), next_(begin), end_(end) {}

  bool advance() {
    if (unread_.empty()) {
      if (next_ == end_) return false;
      unread_ = blocks_.get(next_++, scratch_);
    }
    record = load<SpanRecord>(unread_.data());
    unread_.remove_prefix(sizeof(SpanRecord));
    return true;
  }
  std::string_view take_rest(Buffer& scratch) {
    if (record.size > kBlockBytes) return blocks_.get(next_++, scratch);
    const std::string_view rest = unread_.substr(0, record.size - sizeof(SpanRecord));
    unread_.remove_prefix(rest.size());
    return rest;
  }
  auto rank() const { return std::tie(record.trace.high, record.trace.low, record.start_ns, end_); }

  SpanRecord record;

 private:
  const BlockStore& blocks_;
  size_t next_;
  size_t end_;
  Buffer scratch_;
  std::string_view unread_;
};

void ByTrace::add(std::string_view records) {
  filling_.append(records);
  if (filling_.size() < kRunBytes) return;
  writer_.wait();
  charge_.set(run_ends_.size() * 2 * kBlockBytes);
  filling_.swap(writing_);
  writer_.start([this] { write_run(writing_); });
}

void ByTrace::write_run(Buffer& records) {
  struct Entry {
    TraceId trace;
    int64_t start_ns;
    uint32_t offset;
    uint32_t size;
  };
  std::vector<Entry> order;
  for (uint32_t offset = 0; offset != records.size(); offset += order.back().size) {
    const auto record = load<SpanRecord>(records.data() + offset);
    order.push_back({record.trace, record.start_ns, offset, record.size});
  }
  std::sort(order.begin(), order.end(), [](const Entry& a, const Entry& b) {
    if (a.trace.high != b.trace.high) return a.trace.high < b.trace.high;
    return std::tie(a.trace.low, a.start_ns, a.offset) < std::tie(b.trace.low, b.start_ns, b.offset);
  });

  Buffer block;
  for (const Entry& entry : order) {
    const std::string_view record = records.view().substr(entry.offset, entry.size);
    const bool is_large = entry.size > kBlockBytes;
    block.append(is_large ? record.substr(0, sizeof(SpanRecord)) : record);
    if (!is_large && block.size() < kBlockBytes && &entry != &order.back()) continue;
    blocks_.add(block.view());
    block.clear();
    if (is_large) blocks_.add(record.substr(sizeof(SpanRecord)));
  }
  run_ends_.push_back(blocks_.size());
  records.clear();
}

void ByTrace::drain(const Visit& visit) {
  writer_.wait();
  write_run(filling_);
  filling_ = Buffer();
  writing_ = Buffer();

  std::deque<Run> runs;
  std::vector<Run*> heap;
  for (size_t i = 0; i < run_ends_.size(); ++i) {
    Run& run = runs.emplace_back(blocks_, i == 0 ? 0 : run_ends_[i - 1], run_ends_[i]);
    if (run.advance()) heap.push_back(&run);
  }
  const auto is_later = [](const Run* a, const Run* b) { return a->rank() > b->rank(); };
  std::make_heap(heap.begin(), heap.end(), is_later);
  Buffer scratch;
  while (!heap.empty()) {
    std::pop_heap(heap.begin(), heap.end(), is_later);
    Run& run = *heap.back();
    bool has_more = false;
    do {  // Most traces lie in one run.
      visit(run.record, run.take_rest(scratch));
      has_more = run.advance();
    } while (has_more && !is_later(&run, heap.front()));
    has_more ? std::push_heap(heap.begin(), heap.end(), is_later) : heap.pop_back();
  }
}

}  // namespace traceconv::otlp
