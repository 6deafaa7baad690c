#include "converter/analysis/kernel/kernel_slices.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/analysis/kernel/call_at_edge.h"
#include "converter/ir/attribute_edits.h"

namespace traceconv {
namespace {

// An entry waits this many batches for its exit. After that it is judged by how others of its family fared.
constexpr size_t kMaxBatchesHeld = 4;

void keep_record(const Event& event, Chunk& out) {
  if (!is_call_at_edge(event)) out.events.push_back(event);
}

class KernelSlicesWriter final : public Writer {
 public:
  KernelSlicesWriter(const Workspace& workspace, std::unique_ptr<Writer> writer)
      : writer_(std::move(writer)), slices_(workspace, [this](const ChunkPtr& batch) { writer_->write(batch); }) {}

  void write(const ChunkPtr& batch) override { slices_.add(batch); }
  void finish() override {
    slices_.finish();
    writer_->finish();
  }
  std::optional<ShownWeight> shown_weight() const override { return writer_->shown_weight(); }

 private:
  std::unique_ptr<Writer> writer_;
  KernelSlices slices_;
};

}  // namespace

KernelSlices::KernelSlices(const Workspace& workspace, Sink sink)
    : catalog_(workspace.catalog),
      sink_(std::move(sink)),
      charge_(workspace.budget, "threads in system calls"),
      records_(workspace.catalog) {}

void KernelSlices::add(const ChunkPtr& batch) {
  const size_t marks_before = marks_.size();
  for (uint32_t row = 0; row < batch->events.size(); ++row) {
    const Event& event = batch->events[row];
    if (event.kind == Kind::kBegin || event.kind == Kind::kComplete) has_own_slices_[event.track] = 1;
    if (event.kind != Kind::kInstant) continue;
    const KernelRecord& record = records_.of(event.type);
    if (record.family != KernelRecord::Family::kNone) mark(event, record, row);
  }
  charge_.set(places_.capacity() * sizeof(Place) + place_indexes_.bucket_count() * 24 + lanes_.size() * 128);
  held_.push_back({batch, marks_.size() - marks_before});
  while (!held_.empty() && (held_.size() > kMaxBatchesHeld || is_oldest_decided())) pass_on_oldest();
}

void KernelSlices::finish() {
  while (!held_.empty()) pass_on_oldest();
}

void KernelSlices::mark(const Event& event, const KernelRecord& record, uint32_t row) {
  using Becomes = Mark::Becomes;
  const std::optional<uint32_t> index = place_of(event, record);
  if (!index) return;
  Place& place = places_[*index];
  if (place.entry && is_call_at_edge(event)) return;  // A merge has the part before it too.
  Pairing& pairing = pairings_[static_cast<size_t>(record.family)];
  const std::optional<uint64_t> call = records_.call_of(event, record);
  pairing.has_exits = pairing.has_exits || !record.is_entry;
  // A call that two families have is one slice. The first keeps it, unless that one's exits were not recorded.
  if (place.entry && place.family != record.family &&
      (!record.is_entry || pairings_[static_cast<size_t>(place.family)].has_exits || !pairing.has_exits))
    return;
  Mark mark{row, *index, Becomes::kRecord};
  if (place.entry && !record.is_entry && (!call || !place.call || call == place.call)) {
    ++pairing.paired;
    const uint64_t entry = *std::exchange(place.entry, std::nullopt);
    if (entry >= first_mark_) marks_[entry - first_mark_].becomes = Becomes::kBegin;
    if (entry >= first_mark_ || place.entry_is_slice) mark.becomes = Becomes::kEnd;
  } else if (place.entry) {
    give_up(place, mark);
  }
  if (record.is_entry) {
    place = {first_mark_ + marks_.size(), record.family, call, false, place.track, place.width};
    mark.is_32_bit =
        record.family == KernelRecord::Family::kNumberedCall && is_of_32_bit_program(event, record, place.width);
    mark.becomes = Becomes::kUndecided;
  }
  marks_.push_back(mark);
}

bool KernelSlices::is_of_32_bit_program(const Event& entry, const KernelRecord& record, ProgramWidth& width) {
  const std::optional<NumberedCall> call = NumberedCall::of(entry, catalog_[entry.type]);
  if (!call) return false;
  width.follow(*call);
  if (width.is_32_bit()) return true;
  const std::string_view name = records_.slice_name(entry, record);
  if (name.starts_with("execve") || name.starts_with("exit")) width.forget();
  return false;
}

// The exit of the call that `place` is in is missing, as `next` shows.
void KernelSlices::give_up(Place& place, Mark& next) {
  ++pairings_[static_cast<size_t>(place.family)].unpaired;
  const uint64_t entry = *std::exchange(place.entry, std::nullopt);
  if (entry >= first_mark_) {
    marks_[entry - first_mark_].becomes = Mark::Becomes::kRecord;
  } else {
    next.ends_earlier = place.entry_is_slice;
  }
}

// By tid, because a thread returns from execve on another track.
std::optional<uint32_t> KernelSlices::place_of(const Event& event, const KernelRecord& record) {
  const int64_t tid = catalog_[event.track].tid.value_or(0);
  if (record.is_call() ? tid <= 0 : event.cpu == Event::kNoCpu) return std::nullopt;
  const int64_t key = record.is_call() ? tid : -1 - 2 * event.cpu - (record.family == KernelRecord::Family::kSoftirq);
  const auto [found, is_new] = place_indexes_.try_emplace(key, places_.size());
  if (is_new) places_.emplace_back();
  return found->second;
}

bool KernelSlices::is_oldest_decided() const {
  return std::none_of(marks_.begin(), marks_.begin() + static_cast<ptrdiff_t>(held_.front().marks),
                      [](const Mark& mark) { return mark.becomes == Mark::Becomes::kUndecided; });
}

void KernelSlices::pass_on_oldest() {
  Held held = std::move(held_.front());
  held_.pop_front();
  if (held.marks == 0 && !has_call_at_edge(*held.batch)) return sink_(held.batch);
  const std::shared_ptr<Chunk> out = Chunk::create();
  out->borrow(held.batch);
  for (uint32_t row = 0; row < held.batch->events.size(); ++row) {
    const Event& event = held.batch->events[row];
    if (held.marks == 0 || marks_.front().row != row) {
      keep_record(event, *out);
      continue;
    }
    apply(marks_.front(), event, *out);
    marks_.pop_front();
    ++first_mark_;
    --held.marks;
  }
  if (!out->events.empty()) sink_(out);
}

void KernelSlices::apply(Mark mark, const Event& event, Chunk& out) {
  using Becomes = Mark::Becomes;
  Place& place = places_[mark.place];
  if (mark.ends_earlier) {
    Buffer args;
    add_arg(args, "exit_missing").boolean(true);
    const TypeId type = catalog_.intern(RecordType{.name = "exit_missing"});
    out.add({event.time_ns, 0, type, place.track, event.cpu, Kind::kEnd, Event::kDerived}, {.attributes = args.view()});
  }
  if (mark.becomes == Becomes::kRecord) return keep_record(event, out);

  Event row = event;
  row.value = 0;
  row.flags &= ~Event::kHasValue;
  if (mark.becomes == Becomes::kEnd) {
    row.kind = Kind::kEnd;
    row.track = place.track;
    return out.events.push_back(row);
  }
  const KernelRecord& record = records_.of(event.type);
  EventData data = data_of(event);
  data.name = records_.slice_name(event, record);
  std::string number;
  if (mark.is_32_bit)
    data.name = number = fmt::format("syscall {} (32-bit)", records_.call_of(event, record).value_or(0));
  if (mark.becomes == Becomes::kUndecided) {
    const Pairing& pairing = pairings_[static_cast<size_t>(record.family)];
    const bool returns = data.name != "exit" && data.name != "exit_group";
    place.entry_is_slice = returns && pairing.paired > 8 * pairing.unpaired;
    if (!returns) place.entry.reset();
    if (!place.entry_is_slice) return keep_record(event, out);
  }
  row.kind = Kind::kBegin;
  row.track = place.track = track_for(event, record);
  out.add(row, data);
}

// A thread's markers begin and end inside the calls that write them, so the two cannot share a track.
TrackId KernelSlices::track_for(const Event& entry, const KernelRecord& record) {
  if (!record.is_call())
    return lane(ProcessId::kNone, {}, interrupt_lane_name(record.family == KernelRecord::Family::kSoftirq, entry.cpu));
  const Track& thread = catalog_[entry.track];
  return has_own_slices_[entry.track] == 0 ? entry.track : lane(thread.process, thread.tid, "system calls");
}

// Another output may have added it.
TrackId KernelSlices::lane(ProcessId process, std::optional<int64_t> tid, const std::string& name) {
  for (; tracks_known_ < catalog_.track_limit(); ++tracks_known_) {
    const Track& track = catalog_[TrackId{tracks_known_}];
    if (track.kind == TrackKind::kLane)
      lanes_.try_emplace({track.process, track.tid, track.name}, TrackId{tracks_known_});
  }
  TrackId& found = lanes_[{process, tid, name}];
  if (found != TrackId::kNone) return found;
  Track made{TrackKind::kLane, process, tid, name};
  set_property(made.attributes, kMadeWhileWriting, Value{});
  return found = catalog_.add(std::move(made));
}

std::unique_ptr<Writer> with_kernel_slices(const Workspace& workspace, std::unique_ptr<Writer> writer) {
  return std::make_unique<KernelSlicesWriter>(workspace, std::move(writer));
}

}  // namespace traceconv
