#include "readers/otlp/spans/spans.h"

#include <utility>

#include "converter/ir/spans.h"
#include "readers/otlp/losses.h"
#include "readers/otlp/spans/tree.h"

namespace traceconv::otlp {
namespace {

constexpr size_t kBatchBytes = size_t{256} << 10;
// Larger work is done on the ordered thread, so that only one such is in memory.
constexpr size_t kMaxJobBytes = 2 * kBatchBytes;
// A trace with more is taken in parts.
constexpr size_t kMaxTraceBytes = size_t{12} << 20;
constexpr size_t kMaxTraceRecords = 65'536;

// Takes records in the order of ByTrace, and gives groups of whole traces to workers.
class TraceGroups {
 public:
  TraceGroups(TraceBuilder& trace, const Origins& origins)
      : trace_(trace),
        origins_(origins),
        trees_(trace.pool.threads()),
        jobs_(
            trace.pool, trace.budget,
            [this](Group& group) {
              tree().add(group.records.view(), group.first_key, /*goes_on=*/false,
                         [&group](std::shared_ptr<Chunk> rows) { group.rows.push_back(std::move(rows)); });
            },
            [this](Group& group) {
              for (std::shared_ptr<Chunk>& rows : group.rows) trace_.emit(std::move(rows));
              group.rows.clear();
            }) {}

  void add(const SpanRecord& record, std::string_view rest) {
    if (count_ == 0) types_ = {type_named("span"), type_named(kSpanEvent)};
    if (record.trace != last_trace_) {
      if (records_.size() >= kBatchBytes || is_in_parts_) flush(/*goes_on=*/false);
      last_trace_ = record.trace;
      trace_start_ = count_;
    } else if (records_.size() >= kMaxTraceBytes || count_ - trace_start_ == kMaxTraceRecords) {
      if (!is_in_parts_) trace_.losses.add(kHugeTrace);
      flush(/*goes_on=*/true);
      trace_start_ = count_;
    }
    records_.put(record);
    records_.append(rest);
    ++count_;
  }

  uint64_t finish() {
    if (!records_.empty()) flush(/*goes_on=*/false);
    jobs_.drain();
    return count_;
  }

 private:
  struct Group {
    Buffer records;
    uint64_t first_key = 0;
    std::vector<std::shared_ptr<Chunk>> rows;
  };

  TypeId type_named(std::string_view name) {
    return trace_.catalog.intern(
        RecordType{.provider = "OpenTelemetry", .name = std::string(name), .category = "otel"});
  }

  SpanTree& tree() {
    std::optional<SpanTree>& tree = trees_[WorkerPool::thread_index()];
    return tree ? *tree : tree.emplace(trace_, origins_, types_);
  }

  void flush(bool goes_on) {
    const uint64_t first_key = std::exchange(flushed_, count_) + 1;
    if (std::exchange(is_in_parts_, goes_on) || goes_on || records_.size() > kMaxJobBytes) {
      jobs_.drain();
      tree().add(records_.view(), first_key, goes_on,
                 [this](std::shared_ptr<Chunk> rows) { trace_.emit(std::move(rows)); });
    } else {
      Group& group = jobs_.next();
      group.records.clear();
      group.records.append(records_.view());
      group.first_key = first_key;
      jobs_.submit();
    }
    records_.clear();
  }

  TraceBuilder& trace_;
  const Origins& origins_;
  SpanTree::Types types_{};
  Buffer records_;
  TraceId last_trace_;
  uint64_t count_ = 0;
  uint64_t flushed_ = 0;
  uint64_t trace_start_ = 0;
  bool is_in_parts_ = false;
  std::vector<std::optional<SpanTree>> trees_;  // By thread.
  OrderedJobs<Group> jobs_;
};

}  // namespace

Spans::Spans(const Input& input, TraceBuilder& trace, const Origins& origins)
    : input_(input),
      trace_(trace),
      origins_(origins),
      charge_(trace.budget, "resources and scopes"),
      by_trace_(trace),
      decoders_(trace.pool.threads()) {
  jobs_.emplace(
      trace.pool, trace.budget, [this](Batch& batch) { decode(batch); },
      [this](Batch& batch) {
        by_trace_.add(batch.records.view());
        if (batch.bytes.size() > kMaxJobBytes) batch = {};
      });
}

void Spans::add(const Piece& piece, uint32_t resource, uint32_t scope) {
  if (batch_ != nullptr && batch_->bytes.size() + batch_->items.size() * sizeof(Item) >= kBatchBytes) submit();
  if (batch_ == nullptr) {
    batch_ = &jobs_->next();
    batch_->bytes.clear();
    batch_->items.clear();
  }
  batch_->bytes.append(piece.bytes);
  batch_->items.push_back(
      {piece.place.offset, static_cast<uint32_t>(piece.bytes.size()), resource, scope, piece.is_json});
}

uint32_t Spans::new_late_id() {
  late_ids_.push_back(0);
  charge_.set(late_ids_.size() * sizeof(uint32_t));
  return kLate + static_cast<uint32_t>(late_ids_.size() - 1);
}

// Mostly all its spans are still in the open batch. Then the late id is not kept.
void Spans::bind(uint32_t late_id, uint32_t id) {
  const size_t index = late_id - kLate;
  late_ids_[index] = id;
  if (index < submitted_late_ids_ || index + 1 != late_ids_.size()) return;
  late_ids_.pop_back();
  for (auto item = batch_->items.rbegin(); item != batch_->items.rend(); ++item) {
    if (item->resource != late_id && item->scope != late_id) break;
    (item->resource == late_id ? item->resource : item->scope) = id;
  }
}

void Spans::submit() {
  const bool is_large = std::exchange(batch_, nullptr)->bytes.size() > kMaxJobBytes;
  submitted_late_ids_ = late_ids_.size();
  jobs_->submit();
  if (is_large) jobs_->drain();
}

void Spans::decode(Batch& batch) {
  std::unique_ptr<SpanDecoder>& decoder = decoders_[WorkerPool::thread_index()];
  if (decoder == nullptr) decoder = std::make_unique<SpanDecoder>(trace_.losses, trace_.wants_args);
  batch.records.clear();
  const char* at = batch.bytes.data();
  for (const Item& item : batch.items) {
    decoder->decode({{at, item.size}, input_.place(item.offset), item.is_json}, item.resource, item.scope,
                    batch.records);
    at += item.size;
  }
  decoder->flush_losses();
  if (batch.bytes.size() > kMaxJobBytes) decoder.reset();
}

uint64_t Spans::finish() {
  if (batch_ != nullptr) submit();
  jobs_->drain();
  jobs_.reset();
  decoders_.clear();
  TraceGroups groups(trace_, origins_);
  by_trace_.drain([&](SpanRecord record, std::string_view rest) {
    record.resource = bound(record.resource);
    record.scope = bound(record.scope);
    groups.add(record, rest);
  });
  return groups.finish();
}

}  // namespace traceconv::otlp
