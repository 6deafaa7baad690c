#include "readers/nettrace/row_decoder.h"

#include "converter/ir/attributes.h"

namespace traceconv::nettrace {
namespace {

constexpr LossKind kOnCounterTrack{"nettrace.on_counter_track",
                                   "skipped events that are no counters, but whose thread stands for one",
                                   Severity::kDamage};
constexpr LossKind kMissingPart{"nettrace.missing_stack", "events lack their stack or labels, which are not declared",
                                Severity::kDamage};

}  // namespace

RowDecoder::RowDecoder(const Workspace& workspace, const Input& input, const FileHeader& header,
                       int64_t sample_interval_ns, UnknownAddresses& unknown)
    : catalog_(workspace.catalog),
      losses_(workspace.losses),
      input_(input),
      header_(header),
      stacks_(workspace, header, unknown),
      builder_(workspace, header, sample_interval_ns) {}

void RowDecoder::decode(DecodeJob& job) {
  constexpr size_t kMaxPieces = 6;
  start_block(*job.parts);
  while (!job.is_done() && job.pieces.size() < kMaxPieces) {
    DecodeJob::Piece& piece = job.pieces.emplace_back(DecodeJob::Piece{Chunk::create()});
    fill(job, piece);
    if (!piece.unpaired.empty()) continue;
    piece.chunk->sort_by_time();
    piece.chunk->summarize();
  }
}

// The outline has read these rows before, so none is missing or damaged.
void RowDecoder::fill(DecodeJob& job, DecodeJob::Piece& piece) {
  Chunk& chunk = *piece.chunk;
  while (!job.is_done() && !chunk.full()) {
    const Row& row = *job.rows->next();
    const DecodeJob::Target& target = job.targets[job.group_of_row[job.rows_done++]];
    if (target.type == nullptr) {
      if (target.is_undeclared) losses_.add(kUndeclared, input_.place(row.offset));
      continue;
    }
    Event event = place(row, target.thread);
    EventData data;
    if (!complete(row, row.payload, *target.type, target.thread, event, data)) continue;
    if (const auto& mark = unpaired()) piece.unpaired.push_back({chunk.events.size(), *mark});
    chunk.add(event, data);
  }
}

void RowDecoder::start_block(const RowParts& parts) {
  stacks_.start(parts.stacks);
  labels_ = &parts.labels;
  recent_labels_ = {};
}

Event RowDecoder::place(const Row& row, const Threads::Binding& thread) const {
  Event event{.time_ns = header_.time_ns(row.ticks), .track = thread.track};
  // Before version 6, the cpu is that of the capture thread, which for a sample is the sampler.
  if (header_.is_v6 || row.thread == row.capture_thread) {
    const uint32_t limit = header_.cpu_count != 0 ? header_.cpu_count : Event::kNoCpu;
    if (row.cpu < limit) event.cpu = static_cast<uint16_t>(row.cpu);
  }
  return event;
}

template <typename T>
T RowDecoder::or_missing(const std::optional<T>& part, const Row& row) {
  if (!part) losses_.add(kMissingPart, input_.place(row.offset));
  return part.value_or(T());
}

bool RowDecoder::complete(const Row& row, std::string_view payload, EventClass& type, const Threads::Binding& thread,
                          Event& event, EventData& data) {
  if (row.stack_id != 0) data.stack = or_missing(stacks_.find(row, thread, event.time_ns), row);
  add_labels(row, builder_.attributes());
  builder_.build(type, ByteCursor(payload, input_.place(row.offset)), event, data);
  if (event.kind == Kind::kCounter || catalog_[event.track].kind != TrackKind::kCounter) [[likely]]
    return true;
  losses_.add(kOnCounterTrack, input_.place(row.offset));
  return false;
}

void RowDecoder::add_labels(const Row& row, Buffer& to) {
  to.clear();
  if (row.labels_id != 0) to.append(or_missing(labels_->find(row.labels_id, row.offset, recent_labels_), row));
  const auto add_id = [&to](AttributeKind kind, const Guid& id) {
    if (load<__uint128_t>(id.data()) != 0) add_attribute(to, kind).bytes({id.data(), id.size()});
  };
  add_id(AttributeKind::kActivityId, row.activity);
  add_id(AttributeKind::kRelatedActivityId, row.related_activity);
}

}  // namespace traceconv::nettrace
