#include "readers/otlp/requests.h"

#include "converter/base/proto/wire_reader.h"
#include "readers/otlp/losses.h"

namespace traceconv::otlp {

Requests::Requests(const Input& input, TraceBuilder& trace)
    : input_(input),
      trace_(trace),
      origins_(trace),
      json_(trace.losses),
      values_(trace.losses),
      profiles_(input, trace, origins_),
      spans_(input, trace, origins_) {}

void Requests::Owner::set(const Piece& from) {
  bytes = from.bytes;
  piece = {bytes, from.place, from.is_json};
}

void Requests::add_span(const Piece& piece) {
  const uint32_t resource = id_for_spans(resource_);
  spans_.add(piece, resource, id_for_spans(scope_));
}

void Requests::add_other(Place place) {
  has_others_ = true;
  trace_.losses.add(kOtherSignal, place);
}

uint32_t Requests::id_for_spans(Owner& owner) {
  if (!owner.id) {
    owner.is_late = !owner.piece;
    owner.id = owner.is_late ? spans_.new_late_id() : look_up(owner);
  }
  return *owner.id;
}

uint32_t Requests::look_up(Owner& owner) {
  constexpr size_t kMaxRecentBytes = size_t{1} << 20;
  if (owner.recent.memory() > kMaxRecentBytes) {
    owner.recent = {};
    owner.recent_ids.clear();
  }
  const Piece piece = owner.piece.value_or(Piece{});
  const StringIndex::Entry entry = owner.recent.add(piece.bytes);
  if (entry.is_new) owner.recent_ids.push_back(decode(owner, piece));
  return owner.recent_ids[entry.index];
}

// A resource's id is that of its track.
uint32_t Requests::decode(const Owner& owner, const Piece& piece) {
  try {
    const std::string_view wire = json_.wire_of(piece, owner.shape);
    if (owner.shape == Shape::kScope) return origins_.scope_of(wire, values_);
    return index_of(origins_.track_of(origins_.process_of(wire, values_)));
  } catch (const MalformedMessage& error) {
    trace_.losses.add(kBadRecord, piece.place, 1, error.cause);
    return decode(owner, {});
  }
}

void Requests::end(Owner& owner) {
  if (owner.id && owner.is_late) spans_.bind(*owner.id, look_up(owner));
  owner.id.reset();
  owner.piece.reset();
}

void Requests::end_scope() {
  profiles_.end_profile();
  end(scope_);
}

void Requests::end_resource() {
  end_scope();
  profiles_.end_resource(resource_.piece.value_or(Piece{}));
  end(resource_);
}

void Requests::end_request() {
  end_resource();
  profiles_.end_request(std::exchange(has_failed_, false));
}

void Requests::fail(const LossKind& kind, uint64_t offset, std::string_view cause) {
  trace_.losses.add(kind, place(offset), 1, cause);
  has_failed_ = true;
  end_resource();
}

void Requests::finish() {
  const uint64_t spans = spans_.finish();
  const uint64_t samples = profiles_.finish(/*is_alone=*/spans == 0);
  TraceInfo& info = trace_.catalog.info;
  if (!info.is_profile) info.clocks.push_back({Clock::kRealtime, 0});
  if (spans + samples != 0) return;
  for (const Loss& loss : trace_.losses.list()) {
    if (loss.severity != Severity::kDamage || !loss.first_offset) continue;
    if (loss.first_cause.starts_with("line ")) throw InputError(input_.name(), loss.first_cause);
    throw InputError(input_.place(*loss.first_offset), loss.first_cause);
  }
  if (has_others_) {
    throw InputError(input_.name(),
                     "this is OTLP with only metrics or logs, which traceconv does not read; export traces or profiles",
                     error_id::kForeignFormat);
  }
}

}  // namespace traceconv::otlp
