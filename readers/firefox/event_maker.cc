#include "readers/firefox/event_maker.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "readers/firefox/losses.h"

namespace traceconv::firefox {
namespace {

constexpr size_t kSamplesPerBatch = 2048;
constexpr size_t kMarkersPerBatch = 4096;
constexpr size_t kLentFrames = size_t{1} << 20;

// A table has either `time`, or the distances between its times.
class Times {
 public:
  Times(const Value& table, const Meta& meta)
      : are_deltas_(has_column(table, "timeDeltas")), start_ns_(meta.start_ns) {}

  std::string_view column() const { return are_deltas_ ? "timeDeltas" : "time"; }
  std::optional<int64_t> next(double cell) {
    const std::optional<int64_t> later_ns = scaled(cell);
    if (!later_ns) return std::nullopt;
    const int64_t time_ns = saturating_add(start_ns_, *later_ns);
    if (are_deltas_) start_ns_ = time_ns;
    return time_ns;
  }

 private:
  bool are_deltas_;
  int64_t start_ns_;
};

// For the JS tracer, whose samples last until the next.
class Lengths {
 public:
  Lengths(const Document& document, const Value& table, const Meta& meta)
      : times_(table, meta), ahead_(document, table, {times_.column()}, 1, nullptr) {
    if (ahead_.next()) times_.next(ahead_[0]);
  }

  // Takes the time of each row in turn. Nothing for the last.
  std::optional<int64_t> next(std::optional<int64_t> time_ns) {
    const std::optional<int64_t> end_ns = ahead_.next() ? times_.next(ahead_[0]) : std::nullopt;
    if (!time_ns || !end_ns) return std::nullopt;
    return std::max<int64_t>(0, saturating_sub(*end_ns, *time_ns));
  }

 private:
  Times times_;
  TableRows ahead_;
};

}  // namespace

EventMaker::EventMaker(TraceBuilder& trace, const Document& document)
    : trace_(trace),
      document_(document),
      counter_type_(trace.catalog.intern(RecordType{.source_name = "counter"})),
      lent_(kLentFrames),
      pairs_(trace),
      jobs_(trace.pool, trace.budget, &RowBatch::decode, [this](RowBatch& batch) { commit(batch); }) {}

RowBatch& EventMaker::next_batch(const Thread& thread) {
  RowBatch& batch = jobs_.next();
  batch.start(thread.meta, thread.lookup, thread.track, trace_.wants_args);
  batch.next_async_key = ++batch_count_ << 32;
  return batch;
}

// Empty if the worker has to look the stack up.
inline LentStacks::Stack EventMaker::lend(const Stacks& stacks, double index) {
  const std::optional<size_t> number = index_below(index, UINT32_MAX);
  if (!number) return {};
  const LentStacks::Stack* lent = lent_.find(static_cast<int64_t>(*number));
  if (lent == nullptr && lends_more_ && stacks.find(index, stack_)) {
    lent = lent_.add(static_cast<int64_t>(*number), stack_);
    lends_more_ = lent != nullptr;
  }
  return lent != nullptr ? *lent : LentStacks::Stack();
}

void EventMaker::commit(RowBatch& batch) {
  for (;; batch.decode()) {
    if (!batch.events->events.empty()) trace_.emit(std::move(batch.events));
    for (const Event& half : batch.halves.events) pairs_.add(half);
    trace_.losses.add(kBadTime, batch.bad_times);
    if (!document_.fault()) trace_.losses.add(kBadIndex, batch.bad_indexes);
    if (!batch.more()) break;
  }
  if (batch.ends_thread) pairs_.end_thread();
  batch.release();
}

void EventMaker::add_samples(const Thread& thread, const Value& table, const SampleKind& kind) {
  // The weights of a table that is cut may be among what is missing.
  const bool is_cut = json::member(table, kIsCut).bits != 0;
  const bool needs_weights = has_column(table, "weight") || is_cut;
  Times times(table, *thread.meta);
  enum { kStack, kTime, kWeight, kCpu, kDelay };
  TableRows row(document_, table, {"stack", times.column(), "weight", "threadCPUDelta", "eventDelay"},
                needs_weights ? 3 : 2, &trace_.losses);
  if (kind.type == TypeId::kNone || row.left() == 0) return;
  trace_.catalog.info.list_sample_type(kind.type);
  const bool is_profile = trace_.catalog.info.is_profile;
  bool has_delays = false;
  bool has_cpu = false;
  uint64_t bad_rows = 0;
  if (lent_from_.lock() != thread.lookup) lent_.forget_numbers();
  lent_from_ = thread.lookup;
  std::optional<Lengths> lengths;
  if (thread.meta->is_traced && !needs_weights) lengths.emplace(document_, table, *thread.meta);
  const int64_t interval_ns = scaled(thread.meta->interval_ns, 1).value_or(0);
  int64_t last_ns = kInt64Min;
  while (row.left() != 0) {
    RowBatch& batch = next_batch(thread);
    batch.lender = lent_.lender();
    while (batch.samples.size() < kSamplesPerBatch && row.next()) {
      const std::optional<int64_t> time_ns = times.next(row[kTime]);
      std::optional<int64_t> weight = lengths ? lengths->next(time_ns) : std::nullopt;
      if (!weight) weight = scaled(std::isnan(row[kWeight]) ? 1 : row[kWeight], kind.unit);
      has_delays |= row[kDelay] > 0;
      if (!time_ns || !weight) {
        ++bad_rows;
        continue;
      }
      if (*weight == 0 && std::isnan(row[kStack])) continue;  // It only marks a pause.
      // samply joins the samples of a thread that goes on waiting in one row, which has the time of the last.
      const bool is_run = row[kWeight] > 1 && row[kCpu] == 0 && kind.unit == thread.meta->interval_ns;
      const int64_t first_ns = is_run ? saturating_sub(*time_ns, saturating_sub(*weight, interval_ns)) : *time_ns;
      const int64_t start_ns = std::min(*time_ns, std::max(first_ns, std::exchange(last_ns, *time_ns)));
      const LentStacks::Stack lent = lend(thread.lookup->stacks, row[kStack]);
      batch.samples.push_back({is_profile ? 0 : start_ns, *weight, row[kStack], lent, kind.type, Event::kHasValue});
      const int64_t cpu_ns =
          kind.cpu_type == TypeId::kNone ? 0 : scaled(row[kCpu], thread.meta->cpu_unit_ns).value_or(0);
      if (cpu_ns <= 0) continue;
      batch.samples.push_back({*time_ns, cpu_ns, row[kStack], lent, kind.cpu_type, Event::kHasValue | Event::kDerived});
      has_cpu = true;
    }
    jobs_.submit();
  }
  if (has_cpu) trace_.catalog.info.list_sample_type(kind.cpu_type);
  if (has_delays) trace_.losses.add_named(kViewerDetails, "eventDelay");
  trace_.losses.add(kBadTime, bad_rows);
}

void EventMaker::add_markers(const Thread& thread, const Value& table) {
  is_gecko_table(table) ? add_gecko_markers(thread, table) : add_processed_markers(thread, table);
}

void EventMaker::add_gecko_markers(const Thread& thread, const Value& table) {
  constexpr uint8_t kUnused = UINT8_MAX;
  std::vector<uint8_t> cell_at;
  uint8_t cell = 0;
  for (const char* column : {"name", "startTime", "endTime", "phase", "category", "data"}) {
    if (const std::optional<size_t> place = place_in_rows(table, column)) {
      cell_at.resize(std::max(cell_at.size(), *place + 1), kUnused);
      cell_at[*place] = cell;
    }
    ++cell;
  }
  for (auto rows = handle_of<ValueList>(json::member(table, "data")); rows.first_block != rows.block_limit;) {
    RowBatch& batch = next_batch(thread);
    batch.values =
        ValueReader(document_.values().take_block(rows, batch.value_storage).value_or(ValueLists::Block()).values);
    batch.has_gecko_rows = true;
    batch.cell_at = cell_at;
    batch.ends_thread = rows.first_block == rows.block_limit;
    jobs_.submit();
  }
}

void EventMaker::add_processed_markers(const Thread& thread, const Value& table) {
  TableRows row(document_, table, {"name", "startTime", "endTime", "phase", "category"}, 4, &trace_.losses);
  auto data = handle_of<ValueList>(json::member(table, "data"));
  while (row.left() != 0) {
    RowBatch& batch = next_batch(thread);
    const ValueLists::Block block =
        document_.values().take_block(data, batch.value_storage).value_or(ValueLists::Block{kMarkersPerBatch, {}});
    batch.values = ValueReader(block.values);
    while (batch.markers.size() < block.count && row.next())
      batch.markers.push_back({{row[0], row[1], row[2], row[3], row[4]}});
    batch.ends_thread = row.left() == 0;
    jobs_.submit();
  }
}

// Each row is a change. `number` counts the operations that made it, such as allocations.
void EventMaker::add_counter(const Track& track, const Meta& meta, const Value& table) {
  Times times(table, meta);
  TableRows row(document_, table, {times.column(), "count", "number"}, 2, &trace_.losses);
  if (row.left() == 0) return;
  jobs_.drain();  // Or the order of equal times would depend on the workers.
  const TrackId levels = trace_.catalog.add(track);
  TrackId operations = TrackId::kNone;
  double level = 0;
  double number = 0;
  while (row.next()) {
    const std::optional<int64_t> time_ns = times.next(row[0]);
    if (!time_ns || std::isnan(row[1])) {
      trace_.losses.add(kBadTime);
      continue;
    }
    add_value(levels, *time_ns, level += row[1], 0);
    if (!(row[2] > 0)) continue;
    if (operations == TrackId::kNone)
      operations =
          trace_.catalog.add(Track{.kind = track.kind, .process = track.process, .name = track.name + " operations"});
    add_value(operations, *time_ns, number += row[2], Event::kDerived);
  }
}

void EventMaker::add_value(TrackId track, int64_t time_ns, double value, uint8_t flags) {
  const bool is_whole = std::fabs(value) < 0x1p53 && value == std::trunc(value);
  trace_.add({.time_ns = time_ns,
              .value = is_whole ? static_cast<uint64_t>(static_cast<int64_t>(value)) : std::bit_cast<uint64_t>(value),
              .type = counter_type_,
              .track = track,
              .kind = Kind::kCounter,
              .flags = static_cast<uint8_t>(flags | (is_whole ? 0 : Event::kValueIsDouble))});
}

}  // namespace traceconv::firefox
