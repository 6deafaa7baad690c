#include "readers/ctf/threads.h"

#include <algorithm>

namespace traceconv::ctf {

Threads::Threads(const Facts& facts, Catalog& catalog, MemoryBudget& budget)
    : catalog_(catalog), charge_(budget, "threads") {
  for (const auto& [tid, time_ns] : facts.births) {
    life(tid, time_ns);
    lives_[tid].push_back({time_ns});
  }
  for (const auto& [key, time_ns] : facts.pids.all) {
    Life& found = life(key.first, time_ns);
    if (time_ns < found.pid_seen_ns) continue;
    found.pid = key.second;
    found.pid_seen_ns = time_ns;
  }
  for (const auto& [key, time_ns] : facts.names.all) {
    Life& found = life(key.first, time_ns);
    if (time_ns < found.name_seen_ns) continue;
    found.name = key.second;
    found.name_seen_ns = time_ns;
  }
}

Threads::Life& Threads::life(int64_t tid, int64_t time_ns) {
  std::vector<Life>*& lives = index_[tid];
  if (lives == nullptr) {
    charge_.add(3 * sizeof(Life));
    lives = &lives_.try_emplace(tid, 1).first->second;
  }
  return *(std::ranges::upper_bound(*lives, time_ns, {}, &Life::start_ns) - 1);
}

ProcessId Threads::process(int64_t pid, int64_t time_ns, const std::string& other_name) {
  Life& main = life(pid, time_ns);
  if (main.process == ProcessId::kNone) {
    Process added{.pid = pid, .name = main.name.empty() ? other_name : main.name};
    if (main.start_ns != kInt64Min) added.start_ns = main.start_ns;
    main.process = catalog_.add(std::move(added));
  }
  return main.process;
}

TrackId Threads::thread(int64_t tid, int64_t pid, int64_t time_ns) {
  Life& found = life(tid, time_ns);
  if (pid == kUnknownId) pid = found.pid;
  TrackId& track = pid == found.pid ? found.track : others_[{pid, tid}];
  if (track == TrackId::kNone) {
    const std::string name = pid == found.pid ? found.name : "";
    track =
        catalog_.add(Track{.process = process(pid == kUnknownId ? tid : pid, time_ns, name), .tid = tid, .name = name});
  }
  return track;
}

TrackId Threads::idle_thread(uint16_t cpu) {
  if (cpu == Event::kNoCpu) cpu = 0;
  if (cpu >= idle_.size()) idle_.resize(cpu + 1);
  if (idle_[cpu] == TrackId::kNone) {
    life(0, kInt64Min).name = "swapper";
    idle_[cpu] = catalog_.add(Track{
        .process = process(0, kInt64Min, ""), .tid = 0, .name = "swapper/" + std::to_string(cpu), .is_idle = true});
  }
  return idle_[cpu];
}

TrackId Threads::firmware_thread(int64_t tid) {
  constexpr int64_t kFirmwarePid = 1;
  Life& found = life(tid, kInt64Min);
  if (found.track == TrackId::kNone) {
    const bool is_idle = found.name == "idle" || found.name.starts_with("idle 0");
    found.track = catalog_.add(Track{
        .process = process(kFirmwarePid, kInt64Min, "firmware"), .tid = tid, .name = found.name, .is_idle = is_idle});
  }
  return found.track;
}

TrackId Threads::process_track(int64_t pid, int64_t time_ns) {
  TrackId& track = others_[{pid, kUnknownId}];
  if (track == TrackId::kNone)
    track = catalog_.add(Track{.kind = TrackKind::kProcess, .process = process(pid, time_ns, "")});
  return track;
}

TrackId Threads::lane(const std::string& name) {
  TrackId& track = lanes_[name];
  if (track == TrackId::kNone) track = catalog_.add(Track{.kind = TrackKind::kLane, .name = name});
  return track;
}

}  // namespace traceconv::ctf
