#include "writers/chrome_json/seats.h"

#include <fmt/format.h>

#include "converter/analysis/names.h"

namespace traceconv::chrome_json_writer {
namespace {

// Keeps the source's number in view where the file has another.
std::string name_with_number(const std::string& name, const char* what, int64_t number, int32_t written) {
  if (number == written) return name;
  return name.empty() ? fmt::format("{} {}", what, number) : fmt::format("{} ({} {})", name, what, number);
}

}  // namespace

Seats::Seats(const Workspace& workspace)
    : catalog_(workspace.catalog), ids_(workspace, {.keep_zero = true, .tids_per_process = true}) {}

Seat Seats::assign(TrackId id) {
  const Track& track = catalog_[id];
  // The events of the whole trace need no process, and carry their own pid if they had one.
  if (track.kind == TrackKind::kGlobal && !catalog_.info.is_profile) return *(seats_[id] = Seat{});
  const int32_t pid = assign_process(track.process);
  Seat seat{pid, pid};
  if (track.kind == TrackKind::kThread) {
    seat.tid = ids_.tid(id);
    // Newer versions of Perfetto take tid 0 for the main thread, and drop what overlaps there.
    if ((seat.tid == 0 || seat.tid == pid) && main_tids_.find_or_add(pid, seat.tid) != seat.tid)
      seat.tid = ids_.fresh();
    add_thread(seat, id, name_with_number(track.name, "tid", track.tid.value_or(0), seat.tid));
  } else if (track.kind == TrackKind::kLane) {
    seat.tid = ids_.tid(id);
    add_thread(seat, id, track.name);
  }
  return *(seats_[id] = seat);
}

int32_t Seats::assign_process(ProcessId id) {
  if (pids_[id]) return *pids_[id];
  const int32_t pid = ids_.pid(id);
  const Process& process = catalog_[id];
  const std::string name =
      id == ProcessId::kNone ? "Trace" : name_with_number(process_title(process), "pid", process.pid, pid);
  processes_.push_back({pid, id, PagedString(name)});
  return *(pids_[id] = pid);
}

Seat Seats::add_thread(Seat seat, TrackId track, std::string_view name) {
  threads_.push_back({seat, track, PagedString(name)});
  return seat;
}

Seat Seats::overflow(TrackId track, uint32_t lane) {
  const auto [entry, is_new] = overflows_.try_emplace({track, lane});
  if (is_new) entry->second = add_lane(track, fmt::format("overlap {}", lane));
  return entry->second;
}

Seat Seats::add_lane(TrackId track, std::string_view purpose) {
  of(track);
  const int32_t pid = assign_process(catalog_[track].process);
  return add_thread({pid, ids_.fresh()}, TrackId::kNone, fmt::format("{} ({})", label(track), purpose));
}

Seat Seats::add_process(std::string_view name) {
  const int32_t pid = ids_.fresh();
  processes_.push_back({pid, ProcessId::kNone, PagedString(name)});
  return {pid, pid};
}

std::string Seats::label(TrackId id) const {
  const Track& track = catalog_[id];
  if (!track.name.empty()) return track.name;
  if (track.tid) return fmt::format("thread {}", *track.tid);
  return track.process == ProcessId::kNone ? "Trace" : process_name(catalog_, track.process);
}

}  // namespace traceconv::chrome_json_writer
