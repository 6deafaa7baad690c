#include "writers/nettrace/processes.h"

#include <algorithm>

#include "converter/analysis/names.h"
#include "converter/base/os/file.h"
#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "schemas/pprof_properties.h"

namespace traceconv::nettrace_writer {
namespace {

using wire::ThreadTag;

constexpr LossKind kRenumbered{"nettrace.renumbered",
                               "process or thread ids clash or do not fit 31 bits, so viewers show other numbers",
                               Severity::kNote};

// Ids from here on are ours.
constexpr int64_t kFirstInventedId = 2'000'000'000;

bool fits_as_id(int64_t id) { return id >= 0 && id < kFirstInventedId; }

void put_thread_note(Buffer& row, std::string_view key, std::string_view value) {
  row.put(ThreadTag::kKeyValue);
  row.put_sized(key);
  row.put_sized(cut_utf8(value, kMaxNoteSize));
}

void describe_track(Buffer& row, const Catalog& catalog, const Track& track, int64_t pid, int64_t tid) {
  if (!track.name.empty()) {
    row.put(ThreadTag::kName);
    row.put_sized(cut_utf8(track.name, kMaxNoteSize));
  }
  if (track.kind != TrackKind::kThread) {
    put_thread_note(row, wire::kTrackKindKey, wire::kTrackKinds[static_cast<size_t>(track.kind)]);
  }
  if (track.process == ProcessId::kNone) {
    put_thread_note(row, wire::kSourcePidKey, "");
  } else if (catalog[track.process].pid != pid) {
    put_thread_note(row, wire::kSourcePidKey, std::to_string(catalog[track.process].pid));
  }
  if (track.tid != tid) put_thread_note(row, wire::kSourceTidKey, track.tid ? std::to_string(*track.tid) : "");
  if (track.is_idle) put_thread_note(row, wire::kIdleKey, "1");
  if (!track.series.empty()) put_thread_note(row, wire::kSeriesKey, track.series);
  if (!track.unit.empty()) put_thread_note(row, wire::kUnitKey, track.unit);
  if (track.cpu) put_thread_note(row, wire::kCpuKey, std::to_string(*track.cpu));
}

}  // namespace

// PerfView calls a stack broken unless it starts in libc, or in a module that is named like the process. So a profile
// is named after its program, a process with native code keeps its bare name, and one that Linux cut is completed.
std::string shown_process_name(const Catalog& catalog, ProcessId id) {
  constexpr size_t kCommSize = 15;
  std::string name = process_name(catalog, id);
  if (id == ProcessId::kNone) {
    const auto file = find_attribute(catalog.info.attributes, AttributeKind::kProperty, pprof_property::kMainFile);
    if (file) name = repair_utf8(base_name(file->bytes));
    return name.empty() ? "trace" : name;
  }
  if (const Process& process = catalog[id]; !process.name.empty() && !process.mappings.empty()) {
    const std::string_view program = base_name(catalog[catalog[process.mappings.front().mapping].module].path);
    name = process.name.size() == kCommSize && program.starts_with(process.name) ? repair_utf8(program) : process.name;
  }
  std::string shown;
  for (const char c : name) shown += c == '/' ? wire::kSlashStandIn : std::string_view(&c, 1);
  return shown;
}

Processes::Processes(const Workspace& workspace, const SystemEvents& events)
    : catalog_(workspace.catalog), losses_(workspace.losses), events_(events), next_invented_id_(kFirstInventedId) {
  static_assert(kEventCapture == 0 && kSystemCapture == 1);
  spaces_.push_back({});
  declare(0, 0, nullptr);
  declare(0, 0, nullptr);
}

ThreadRef Processes::prepare(TrackId track, int64_t time_ns, Batch& batch) {
  add_due_notices(time_ns, batch);
  const ThreadRef thread =
      threads_[track].space != SpaceId::kNone ? threads_[track] : add_thread(track, time_ns, batch);
  next_notice_ns_ = thread_name_ ? kInt64Min : exits_.empty() ? kInt64Max : exits_.top().first;
  return threads_[track] = thread;
}

void Processes::add_due_notices(int64_t time_ns, Batch& batch) {
  if (thread_name_) notify(batch, events_.thread_name, thread_name_->thread, now_ns_, thread_name_->payload);
  thread_name_.reset();
  for (; !exits_.empty() && exits_.top().first < time_ns; exits_.pop()) {
    exit(exits_.top().second, exits_.top().first, batch);
  }
}

void Processes::finish(Batch& batch) { add_due_notices(saturating_add(now_ns_, 1), batch); }

ThreadRef Processes::add_thread(TrackId id, int64_t time_ns, Batch& batch) {
  const Track& track = catalog_[id];
  const bool is_first = space_of_process_[track.process] == SpaceId::kNone;
  const SpaceId space_id = is_first ? add_space(track.process, time_ns, batch) : space_of_process_[track.process];
  Space& space = spaces_[index_of(space_id)];
  const int64_t tid = written_tid(track, space);
  const uint32_t index = declare(space.pid, tid, &track);
  space.tracks.push_back(id);
  if (is_first) {
    space.thread = index;
    if (!events_.is_runtime_form) announce(space, time_ns, batch);
  }

  const SpaceId before = std::exchange(space_of_thread_[{space.pid, tid}], space_id);
  if (before != SpaceId::kNone && before != space_id) untie_thread(space.pid, tid, time_ns, batch);
  if (!track.name.empty() && (track.kind == TrackKind::kThread || (track.kind == TrackKind::kLane && !track.tid))) {
    Buffer payload;
    payload.put(static_cast<int32_t>(space.pid));
    payload.put(static_cast<int32_t>(tid));
    PayloadWriter(payload, kMaxNoteSize).text(track.name);
    thread_name_ = Notice{.thread = index, .payload = std::string(payload.view())};
  }
  return {index, space_id};
}

// TraceEvent keeps a thread tied to the old process of its pid, until it has seen the tid in another pid. It looks at
// an event's pid only if the previous event had another tid.
void Processes::untie_thread(int64_t pid, int64_t tid, int64_t time_ns, Batch& batch) {
  constexpr int64_t kSpareId = kFirstInventedId - 1;
  const uint32_t bystander = tid == 0 ? declare(0, kSpareId, nullptr) : kSystemCapture;
  for (const uint32_t thread : {bystander, declare(pid == 0 ? kSpareId : 0, tid, nullptr), bystander}) {
    notify(batch, events_.thread_reuse, thread, time_ns);
  }
}

// Takes the process's pid from an earlier holder, unless both may be running: merged traces share numbers.
SpaceId Processes::add_space(ProcessId id, int64_t time_ns, Batch& batch) {
  const Process& process = catalog_[id];
  bool keeps_pid = id != ProcessId::kNone && fits_as_id(process.pid);
  if (const SpaceId* holder = space_of_pid_.find(process.pid); keeps_pid && holder != nullptr) {
    Space& old = spaces_[index_of(*holder)];
    const Process& earlier = catalog_[old.process];
    keeps_pid = !events_.is_runtime_form && process.start_ns && earlier.start_ns <= process.start_ns &&
                earlier.end_ns.value_or(time_ns) <= time_ns;
    if (keeps_pid) {
      exit(*holder, std::min(*process.start_ns, time_ns), batch);
      for (const TrackId track : std::exchange(old.tracks, {})) threads_[track] = {};
      space_of_process_[old.process] = SpaceId::kNone;
    }
  }
  if (!keeps_pid && id != ProcessId::kNone) losses_.add(kRenumbered);
  const auto space = static_cast<SpaceId>(spaces_.size());
  spaces_.push_back({id, keeps_pid ? process.pid : next_invented_id_++});
  if (keeps_pid) space_of_pid_[process.pid] = space;
  if (process.end_ns && !events_.is_runtime_form) exits_.emplace(*process.end_ns, space);
  return space_of_process_[id] = space;
}

void Processes::announce(const Space& space, int64_t time_ns, Batch& batch) {
  const Process& process = catalog_[space.process];
  Buffer payload;
  payload.put_varint(process.namespace_pid.value_or(space.pid));
  put_short_utf8(payload, cut_utf8(shown_process_name(catalog_, space.process), kMaxNoteSize));
  put_short_utf8(payload, "");
  payload.put_varint(catalog_[process.parent].pid);
  put_short_utf8(payload, process.command_line);
  put_short_utf8(payload, cut_utf8(process.name, kMaxNoteSize));
  notify(batch, process.start_ns ? events_.process_create : events_.existing_process, space.thread,
         std::min(process.start_ns.value_or(time_ns), time_ns), payload.view());
}

void Processes::exit(SpaceId id, int64_t time_ns, Batch& batch) {
  Space& space = spaces_[index_of(id)];
  if (std::exchange(space.has_exited, true)) return;
  notify(batch, events_.process_exit, space.thread, time_ns);
  batch.exits.push_back(id);
}

// A lane of its own is a thread of its own. What else belongs to no thread goes to the main one.
int64_t Processes::written_tid(const Track& track, const Space& space) {
  if (!track.tid) return track.kind == TrackKind::kLane ? next_invented_id_++ : space.pid;
  if (fits_as_id(*track.tid)) return *track.tid;
  int64_t& narrow = narrow_tids_[*track.tid];
  if (narrow == 0) {
    narrow = next_invented_id_++;
    losses_.add(kRenumbered);
  }
  return narrow;
}

uint32_t Processes::declare(int64_t pid, int64_t tid, const Track* track) {
  Buffer row;
  const size_t begun = begin_sized(row);
  row.put_varint(thread_count_);
  row.put(ThreadTag::kPid);
  row.put_varint(pid);
  row.put(ThreadTag::kTid);
  row.put_varint(tid);
  if (track != nullptr) describe_track(row, catalog_, *track, pid, tid);
  if (track != nullptr && events_.is_runtime_form) {
    put_thread_note(row, wire::kProcessNameKey, catalog_[track->process].name);
    put_thread_note(row, wire::kCommandLineKey, catalog_[track->process].command_line);
  }
  end_sized(row, begun);
  table_.add(row.view());
  return thread_count_++;
}

void Processes::notify(Batch& batch, uint32_t metadata_id, uint32_t thread, int64_t time_ns, std::string_view payload) {
  now_ns_ = std::max(now_ns_, time_ns);
  batch.notices.push_back(
      {static_cast<uint32_t>(batch.rows.size()), metadata_id, thread, now_ns_, std::string(payload)});
}

}  // namespace traceconv::nettrace_writer
