#include "writers/perfetto/descriptors.h"

#include <algorithm>

#include "converter/analysis/names.h"
#include "converter/ir/conventions.h"
#include "writers/perfetto/android_packets.h"

namespace traceconv::perfetto_writer {
namespace {

using pftrace::TracePacket;
using pftrace::TrackDescriptor;

constexpr LossKind kSortIndexIsNew{
    "perfetto.sort_index", "wrote an order of processes or threads, which Perfetto up to v55 takes only from JSON",
    Severity::kNote};

constexpr int64_t kBytesPerSeat = 64;

std::string counter_name(const Track& track) {
  std::string name = track.name;
  if (!track.series.empty()) name.append(name.empty() ? "" : " ").append(track.series);
  if (track.cpu) name.append(" cpu ").append(std::to_string(*track.cpu));
  return name;
}

// A number that had to be replaced is kept in the name.
std::string name_with_number(std::string name, const char* what, int64_t number, int32_t written) {
  if (number == written) return name;
  return name.append(name.empty() ? "(" : " (").append(what).append(" ").append(std::to_string(number)).append(")");
}

}  // namespace

Descriptors::Descriptors(const Workspace& workspace, PageSink& sink)
    : catalog_(workspace.catalog),
      losses_(workspace.losses),
      sink_(sink),
      ids_(workspace, {.keep_zero = true, .tids_per_process = true, .zero_is_idle = true}),
      charge_(workspace.budget, "tracks") {}

template <typename Fill>
uint64_t Descriptors::describe(uint64_t parent_uuid, Fill fill) {
  const uint64_t uuid = next_uuid_++;
  ProtoWriter out(sink_.packets());
  write_packet(out, kEventSequence, [&] {
    out.number(TracePacket::kTimestamp, time_ns_);
    out.message(TracePacket::kTrackDescriptor, [&] {
      out.number(TrackDescriptor::kUuid, uuid);
      if (parent_uuid != 0) out.number(TrackDescriptor::kParentUuid, parent_uuid);
      fill(out);
    });
  });
  return uuid;
}

// A rank counts only if the root track, which comes first, asks for ranks.
std::optional<int64_t> Descriptors::rank_of(std::string_view attributes) {
  constexpr uint32_t kExplicit = 1;
  const std::optional<Value> index = find_property(attributes, kSortIndex);
  if (!index) return std::nullopt;
  losses_.add(kSortIndexIsNew);
  if (!std::exchange(has_root_, true)) {
    ProtoWriter out(sink_.packets());
    write_packet(out, kEventSequence, [&] {
      out.message(TracePacket::kTrackDescriptor, [&] {
        out.number(TrackDescriptor::kUuid, 0);
        out.number(TrackDescriptor::kProcessOrdering, kExplicit);
        out.number(TrackDescriptor::kThreadOrdering, kExplicit);
      });
    });
  }
  return std::clamp<int64_t>(index->as_int(), INT32_MIN, INT32_MAX);
}

uint64_t Descriptors::add_track(uint64_t parent_uuid, std::string_view name) {
  return describe(parent_uuid, [&](ProtoWriter& out) { out.text(TrackDescriptor::kName, name); });
}

// Newer trace processors refuse flow events on a track that they may merge with its siblings.
uint64_t Descriptors::add_lane(uint64_t parent_uuid, std::string_view name) {
  constexpr uint32_t kNeverMerge = 2;
  return describe(parent_uuid, [&](ProtoWriter& out) {
    out.text(TrackDescriptor::kName, name);
    out.number(TrackDescriptor::kSiblingMergeBehavior, kNeverMerge);
  });
}

int32_t Descriptors::pid(ProcessId process) {
  process_uuid(process);
  return ids_.pid(process);
}

uint64_t Descriptors::process_uuid(ProcessId id) {
  using pftrace::ProcessDescriptor;
  if (id == ProcessId::kNone || process_uuids_[id] != 0) return process_uuids_[id];
  const Process& process = catalog_[id];
  const std::optional<int64_t> rank = rank_of(process.attributes);
  const std::string title = name_with_number(process_title(process), "pid", process.pid, ids_.pid(id));
  write_owner(process, ids_.pid(id), title, time_ns_, sink_.packets());
  return process_uuids_[id] = describe(0, [&](ProtoWriter& out) {
           out.optional(TrackDescriptor::kSiblingOrderRank, rank);
           out.message(TrackDescriptor::kProcess, [&] {
             out.number(ProcessDescriptor::kPid, ids_.pid(id));
             out.text(ProcessDescriptor::kName, title);
             out.text(ProcessDescriptor::kCommandLine, process.command_line);
             out.text(ProcessDescriptor::kLabels,
                      find_property(process.attributes, kProcessLabels).value_or(Value{}).bytes);
           });
         });
}

Seat Descriptors::add_seat(TrackId id) {
  const Track& track = catalog_[id];
  Seat seat;
  if (track.is_idle) {
    seat = add_idle_thread();
  } else if (track.kind == TrackKind::kThread) {
    seat = add_thread(track, ids_.tid(id), thread_name(id));
  } else if (track.kind == TrackKind::kProcess && track.process != ProcessId::kNone) {
    seat.uuid = process_uuid(track.process);
  } else {
    seat.thread_uuid = owning_thread(track);
    const uint64_t parent = seat.thread_uuid != 0 ? seat.thread_uuid : process_uuid(track.process);
    const bool is_global = track.kind == TrackKind::kGlobal && track.name.empty();
    seat.uuid = track.kind == TrackKind::kCounter ? add_counter(parent, track)
                                                  : add_lane(parent, is_global ? "Global" : track.name);
  }
  return seats_[id] = seat;
}

std::string_view Descriptors::thread_name(TrackId thread) {
  const Track& track = catalog_[thread];
  const int32_t tid = ids_.tid(thread);
  if (track.tid.value_or(tid) == tid) return track.name;
  return name_ = name_with_number(track.name, "tid", *track.tid, tid);
}

Seat Descriptors::add_thread(const Track& track, int32_t tid, std::string_view name) {
  using pftrace::ThreadDescriptor;
  Seat seat{.pid = pid(track.process), .tid = tid};
  const std::optional<int64_t> rank = rank_of(track.attributes);
  seat.uuid = seat.thread_uuid = describe(0, [&](ProtoWriter& out) {
    out.optional(TrackDescriptor::kSiblingOrderRank, rank);
    out.message(TrackDescriptor::kThread, [&] {
      out.number(ThreadDescriptor::kPid, seat.pid);
      out.number(ThreadDescriptor::kTid, tid);
      out.text(ThreadDescriptor::kName, name);
    });
  });
  next_uuid_ = thread_time_uuid(seat.uuid) + 1;
  return seat;
}

// The trace processor has one idle thread, with the numbers 0.
Seat Descriptors::add_idle_thread() {
  if (idle_.uuid != 0) return idle_;
  idle_.uuid = idle_.thread_uuid = describe(0, [&](ProtoWriter& out) {
    out.message(TrackDescriptor::kThread, [&] {
      out.number(pftrace::ThreadDescriptor::kPid, 0);
      out.number(pftrace::ThreadDescriptor::kTid, 0);
    });
  });
  next_uuid_ = thread_time_uuid(idle_.uuid) + 1;
  return idle_;
}

// 0 if the track belongs to none.
uint64_t Descriptors::owning_thread(const Track& track) {
  if (!track.tid) return 0;
  for (uint32_t index = threads_.empty() ? catalog_.track_limit() : 0; index-- > 1;) {
    const Track& thread = catalog_[static_cast<TrackId>(index)];
    if (!thread.tid) continue;
    TrackId& known = threads_[{thread.process, *thread.tid}];
    if (thread.kind == TrackKind::kThread) known = static_cast<TrackId>(index);
  }
  const TrackId thread = threads_[{track.process, *track.tid}];
  return thread != TrackId::kNone ? seat(thread).uuid : 0;
}

uint64_t Descriptors::add_counter(uint64_t parent_uuid, const Track& track) {
  using pftrace::CounterDescriptor;
  return describe(parent_uuid, [&](ProtoWriter& out) {
    out.text(TrackDescriptor::kName, counter_name(track));
    out.message(TrackDescriptor::kCounter, [&] {
      if (track.unit == "ns" || track.unit == "nanoseconds") {
        out.number(CounterDescriptor::kUnit, CounterDescriptor::NANOSECONDS);
      } else if (track.unit == "count" || track.unit == "bytes") {
        out.number(CounterDescriptor::kUnit,
                   track.unit == "count" ? CounterDescriptor::COUNT : CounterDescriptor::BYTES);
      } else {
        out.text(CounterDescriptor::kUnitName, track.unit);
      }
    });
  });
}

Seat Descriptors::thread_seat(TrackId id) {
  const Track& track = catalog_[id];
  if (track.kind == TrackKind::kThread) return seat(id);
  if (const auto known = stand_ins_.find(id); known != stand_ins_.end()) return known->second;
  charge_.add(kBytesPerSeat);
  return stand_ins_[id] = add_thread(track, ids_.tid(id), track.name);
}

uint64_t Descriptors::lane_uuid(TrackId id, uint32_t lane) {
  const Seat own = seat(id);
  if (lane == 0) return own.uuid;
  uint64_t& uuid = lanes_[uint64_t{index_of(id)} << 32 | lane];
  if (uuid == 0) {
    uuid = add_lane(own.uuid, catalog_[id].name);
    charge_.add(kBytesPerSeat);
  }
  return uuid;
}

}  // namespace traceconv::perfetto_writer
