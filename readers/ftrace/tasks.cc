#include "readers/ftrace/tasks.h"

#include <algorithm>

#include "converter/base/text/text.h"

namespace traceconv::ftrace {

void Tasks::add_life(int32_t tid, int64_t time_ns) {
  const auto number = static_cast<int32_t>(INT32_MIN + static_cast<int64_t>(tids_of_lives_.size()));
  if (tid > 0 && lives_[tid].try_emplace(time_ns, number).second) tids_of_lives_.push_back(tid);
}

int32_t Tasks::find_life(int32_t tid, int64_t time_ns) const {
  const PagedMap<int64_t, int32_t>* lives = lives_.find(tid);
  if (lives == nullptr) return tid;
  const auto later = lives->upper_bound(time_ns);
  return later != lives->begin() ? std::prev(later)->second : tid;
}

void Tasks::note_name(int32_t tid, std::string_view name, int64_t time_ns) {
  if (tid == 0 || name.empty() || name == "<...>") return;
  Entry& task = entry(tid);
  if (time_ns < task.name_time_ns) return;
  task.name_time_ns = time_ns;
  if (task.name != name) task.name = name.substr(0, kMaxName);
}

void Tasks::note_tgid(int32_t tid, int32_t tgid) {
  if (tid == 0 || (tgid <= 0 && !is_later_life(tgid))) return;
  Entry& task = entry(tid);
  if (task.tgid != 0) return;
  task.tgid = tgid;
  if (task.track != TrackId::kNone) task.track = trace_.threads.thread(tgid, tid);
}

void Tasks::note_sibling(int32_t tid, int32_t creator) { entry(tid).creator = creator; }

void Tasks::note_process_name(int32_t tgid, std::string_view name) {
  Process& process = trace_.catalog.edit(trace_.threads.process(tgid));
  if (process.name.empty()) process.name = repair_utf8(name.substr(0, kMaxName));
}

void Tasks::note_use(int32_t tid, uint16_t cpu) {
  if (tid == 0) {
    track(tid, cpu);
  } else {
    entry(tid).is_used = true;
  }
}

TrackId Tasks::track(int32_t tid, uint16_t cpu) {
  if (tid == 0) {
    TrackId& idle = idle_slot(cpu);
    if (idle == TrackId::kNone) idle = trace_.catalog.add(idle_thread(cpu));
    return idle;
  }
  Entry& task = entry(tid);
  if (task.track == TrackId::kNone) {
    task.is_used = true;
    task.track = task.tgid != 0 ? trace_.threads.thread(task.tgid, tid) : trace_.threads.thread(tid);
  }
  return task.track;
}

void Tasks::adopt(int32_t tid, uint16_t cpu, TrackId track) {
  TrackId& slot = tid == 0 ? idle_slot(cpu) : entry(tid).track;
  if (slot != TrackId::kNone) return;
  slot = track;
  trace_.catalog.edit(track) = tid == 0 ? idle_thread(cpu) : Track{.process = trace_.threads.process(tid), .tid = tid};
  note_use(tid, cpu);
}

TrackId Tasks::marker_track(TrackId thread, bool trace_has_calls) {
  TrackId& track = marker_tracks_[thread];
  if (track != TrackId::kNone) return track;
  if (!trace_has_calls) return track = thread;
  const Track& owner = trace_.catalog[thread];
  return track = trace_.catalog.add(Track{TrackKind::kLane, owner.process, owner.tid, "markers"});
}

TrackId& Tasks::idle_slot(uint16_t cpu) {
  if (cpu >= idle_.size()) idle_.resize(cpu + size_t{1});
  return idle_[cpu];
}

Track Tasks::idle_thread(uint16_t cpu) {
  note_process_name(0, "swapper");
  return {.process = trace_.threads.process(0), .tid = 0, .name = "swapper/" + std::to_string(cpu), .is_idle = true};
}

// A thread belongs to the process of its creator. Without better news, the first creator is the main thread.
void Tasks::inherit_tgid(int32_t tid) {
  constexpr int kMaxGenerations = 64;
  int32_t ancestor = tid;
  for (int i = 0; i < kMaxGenerations && entry(ancestor).tgid == 0 && entry(ancestor).creator != 0; ++i) {
    ancestor = entry(ancestor).creator;
  }
  if (ancestor != tid) note_tgid(tid, entry(ancestor).tgid != 0 ? entry(ancestor).tgid : ancestor);
}

void Tasks::name_in_catalog(int32_t tid) {
  const Entry& task = entry(tid);
  if (task.is_process) note_process_name(tid, task.name);
  if (!task.is_used) return;
  Track& thread = trace_.catalog.edit(track(tid, 0));
  if (thread.name.empty()) thread.name = repair_utf8(task.name);
  const int64_t pid = trace_.catalog[thread.process].pid;
  if (pid == static_cast<int32_t>(pid)) {
    note_process_name(static_cast<int32_t>(pid), entry(static_cast<int32_t>(pid)).name);
  }
}

void Tasks::restore_numbers() {
  Catalog& catalog = trace_.catalog;
  for (uint32_t i = 1; i < catalog.process_limit(); ++i) {
    const int64_t pid = catalog[ProcessId{i}].pid;
    if (is_later_life(pid)) catalog.edit(ProcessId{i}).pid = tids_of_lives_[pid - INT32_MIN];
  }
  for (uint32_t i = 1; i < catalog.track_limit(); ++i) {
    const int64_t tid = catalog[TrackId{i}].tid.value_or(0);
    if (is_later_life(tid)) catalog.edit(TrackId{i}).tid = tids_of_lives_[tid - INT32_MIN];
  }
}

void Tasks::settle() {
  PagedArray<int32_t> tids;
  for (const auto& task : entries_) tids.push_back(task.key);
  std::sort(tids.begin(), tids.end(),
            [](int32_t a, int32_t b) { return static_cast<uint32_t>(a) < static_cast<uint32_t>(b); });
  for (const int32_t tid : tids) inherit_tgid(tid);
  for (const int32_t tid : tids) name_in_catalog(tid);
  if (has_lives()) restore_numbers();
  fallback_ = trace_.threads.global_track();
}

}  // namespace traceconv::ftrace
