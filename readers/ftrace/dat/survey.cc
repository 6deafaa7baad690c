#include "readers/ftrace/dat/survey.h"

#include <algorithm>

#include "readers/common/linux/markers.h"
#include "readers/common/linux/scan.h"
#include "readers/ftrace/dat/pages.h"
#include "readers/ftrace/rows.h"

namespace traceconv::ftrace {
namespace {

// Finds the tids that a fork gives out after they have been seen in use.
class Births {
 public:
  struct Birth {
    int32_t tid;
    int64_t time_ns;
    bool is_new_task;  // Or else it is from sched_process_fork.
  };

  explicit Births(MemoryBudget& budget) : charge_(budget, "threads") {}

  void add(std::span<const Birth> births) {
    births_.insert(births_.end(), births.begin(), births.end());
    charge_.set(births_.capacity() * sizeof(Birth) + first_uses_ns_.bucket_count() * 24);
  }
  void add_use(int32_t tid, int64_t time_ns) {
    int64_t& first_ns = first_uses_ns_.try_emplace(tid, time_ns).first.value();
    first_ns = std::min(first_ns, time_ns);
  }

  // A trace may have both events for each birth.
  void add_lives_to(Tasks& tasks) const {
    const bool has_new_tasks = std::ranges::any_of(births_, &Birth::is_new_task);
    for (const Birth& birth : births_) {
      const auto use = first_uses_ns_.find(birth.tid);
      if (birth.is_new_task == has_new_tasks && use != first_uses_ns_.end() && use->second < birth.time_ns)
        tasks.add_life(birth.tid, birth.time_ns);
    }
  }

 private:
  MemoryCharge charge_;
  std::vector<Birth> births_;
  tsl::robin_map<int32_t, int64_t, NumberHash> first_uses_ns_;
};

// Surveys one run on a worker, then hands over what it found on the ordered thread.
class RunSurvey {
 public:
  void look(const DatContext& context, RunLoader& loader) {
    tasks_ = &context.tasks;
    seen_.clear();
    births_.clear();
    run->leading_stacks = 0;
    lost_events_ = 0;
    last_tid_.reset();
    at_start_ = run->offset != first_offset();
    int64_t first_ns = kInt64Max;
    const KernelAbi abi = context.file.kernel.abi;
    const bool has_lives = context.tasks.has_lives();
    const uint32_t page_size = run->stream->page_size;
    const std::string_view pages = loader.load(context.input, *run, abi.order, nullptr);
    for (size_t at = 0; at < pages.size(); at += page_size) {
      PageCursor page(pages.substr(at, page_size), page_size, abi);
      const auto time_ns = [&] { return context.file.time.to_ns(page.timestamp(), run->stream->cpu); };
      if (page.follows_gap()) {
        first_ns = std::min(first_ns, time_ns());
        lost_events_ += page.lost_events().value_or(0);
        at_start_ = false;
      }
      while (page.next()) {
        const int64_t now_ns = time_ns();
        first_ns = std::min(first_ns, now_ns);
        const EventClass& event = context.classes.of(page.payload(), abi.order);
        if (event.role != Role::kRecord || at_start_ || has_lives || event.tid(page.payload(), abi.order) != last_tid_)
          look_at_event(event, page.payload(), abi.order, now_ns);
      }
      at_start_ = false;
    }
    run->first_ns = first_ns;
  }

  void hand_over(const DatContext& context, Births& births) const {
    births.add(births_);
    context.trace.catalog.info.lost_events += lost_events_;
    for (const auto& [tid, task] : seen_) {
      if (task.first_use_ns) {
        context.tasks.note_use(tid, run->stream->cpu);
        births.add_use(tid, *task.first_use_ns);
      }
      if (task.is_process) context.tasks.note_process(tid);
      if (task.creator != 0) context.tasks.note_sibling(tid, task.creator);
      context.tasks.note_name(tid, task.name, task.name_time_ns);
      context.tasks.note_tgid(tid, task.tgid);
    }
  }

  Run* run = nullptr;

 private:
  struct Seen {
    std::optional<int64_t> first_use_ns;
    bool is_process = false;
    int32_t tgid = 0;
    int32_t creator = 0;
    int64_t name_time_ns = 0;
    std::string name;

    void use(int64_t time_ns) { first_use_ns = first_use_ns.value_or(time_ns); }
  };

  uint64_t first_offset() const { return run->stream->offset + (run->stream->codec ? 4 : 0); }

  [[gnu::noinline]] void look_at_event(const EventClass& event, std::string_view payload, ByteOrder order,
                                       int64_t time_ns) {
    const int32_t tid = tasks_->life(event.tid(payload, order), time_ns);
    if (tid != last_tid_) {
      last_tid_ = tid;
      seen_[tid].use(time_ns);
      if (event.tgid != nullptr) seen_[tid].tgid = tasks_->life(event.tgid->number(payload).value_or(0), time_ns);
    }
    if (at_start_) [[unlikely]] {
      at_start_ = event.is_stack() && run->leading_stacks < 2;
      run->leading_stacks += at_start_ ? 1 : 0;
    }
    if (event.role != Role::kRecord) look_at_special(event, payload, tid, time_ns);
  }

  void look_at_special(const EventClass& event, std::string_view payload, int32_t tid, int64_t time_ns) {
    if (event.role == Role::kSwitch) {
      const std::optional<SchedSwitch> change = event.switch_layout->read(payload);
      if (!change) return;
      run->has_switches = true;
      name(change->prev, time_ns).use(time_ns);
      name(change->next, time_ns).use(time_ns);
    } else if (event.role == Role::kWakeup) {
      const std::optional<SchedWakeup> wakeup = event.wakeup_layout->read(payload);
      if (!wakeup) return;
      run->has_wakeups = true;
      name(wakeup->woken, time_ns).use(time_ns);
    } else if (event.role == Role::kGraphEntry) {
      run->has_calls = true;
    } else if (event.role == Role::kNewTask) {
      const int64_t born = event.first->number(payload).value_or(0);
      Seen& child = name({born, event.second->text(payload)}, time_ns);
      births_.push_back({static_cast<int32_t>(born), time_ns, event.third != nullptr});
      if (event.third != nullptr && (event.third->number(payload).value_or(0) & kCloneThread) != 0) child.creator = tid;
    } else if (event.role == Role::kRename) {
      const TracepointField* renamed = event.tracepoint->format().find("pid");
      name({renamed != nullptr ? renamed->number(payload).value_or(0) : tid, event.first->text(payload)}, time_ns);
    } else if (event.role == Role::kMarker) {
      const Marker marker = parse_marker(event.second->text(payload));
      const int32_t tgid = tasks_->life(marker.tgid.value_or(0), time_ns);
      if (marker.names_writers_process() && seen_[tid].tgid == 0) seen_[tid].tgid = tgid;
      if (marker.needs_track()) seen_[tgid].is_process = true;
    }
  }

  Seen& name(const SchedTask& task, int64_t time_ns) {
    Seen& seen = seen_[tasks_->life(task.tid, time_ns)];
    if (seen.name != task.name) seen.name = task.name.substr(0, Tasks::kMaxName);
    seen.name_time_ns = time_ns;
    return seen;
  }

  const Tasks* tasks_ = nullptr;
  tsl::robin_map<int32_t, Seen, NumberHash> seen_;
  std::vector<Births::Birth> births_;
  uint64_t lost_events_ = 0;
  std::optional<int32_t> last_tid_;
  bool at_start_ = false;
};

void read_name_table(std::string_view text, Tasks& tasks) {
  while (!text.empty()) {
    std::string_view line = scan::take_until(text, '\n');
    if (const std::optional<int32_t> tid = scan::number<int32_t>(scan::take_until(line, ' '))) {
      tasks.note_name(tasks.life(*tid), line, Tasks::kFromTable);
    }
  }
}

Births survey_runs(const DatContext& context, std::vector<Run>& runs) {
  Births births(context.trace.budget);
  read_name_table(context.file.kernel.task_names, context.tasks);
  std::vector<RunLoader> loaders(context.trace.pool.threads());
  OrderedJobs<RunSurvey> jobs(
      context.trace.pool, context.trace.budget,
      [&](RunSurvey& job) { job.look(context, loaders[WorkerPool::thread_index()]); },
      [&](RunSurvey& job) { job.hand_over(context, births); });
  for (Run& run : runs) {
    jobs.next().run = &run;
    jobs.submit();
  }
  jobs.drain();
  return births;
}

}  // namespace

void survey(const DatContext& context, std::vector<Run>& runs) {
  const uint64_t lost_before = context.trace.catalog.info.lost_events;
  survey_runs(context, runs).add_lives_to(context.tasks);
  // What was found has two threads mixed up, so look again.
  if (context.tasks.has_lives()) {
    context.tasks.clear_notes();
    context.trace.catalog.info.lost_events = lost_before;
    survey_runs(context, runs);
  }
  // Leading stacks are decoded with the run before them.
  for (size_t i = 1; i < runs.size(); ++i) {
    if (runs[i].leading_stacks != 0) runs[i - 1].first_ns = std::min(runs[i - 1].first_ns, runs[i].first_ns);
  }
  context.tasks.settle();
}

}  // namespace traceconv::ftrace
