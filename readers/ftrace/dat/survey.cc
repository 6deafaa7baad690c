#include "readers/ftrace/dat/survey.h"

#include <algorithm>

#include "readers/common/linux/markers.h"
#include "readers/common/linux/scan.h"
#include "readers/ftrace/dat/pages.h"
#include "readers/ftrace/rows.h"

namespace traceconv::ftrace {
namespace {

// Surveys one run on a worker, then hands over what it found on the ordered thread.
class RunSurvey {
 public:
  void look(const DatContext& context, RunLoader& loader) {
    seen_.clear();
    lost_events_ = 0;
    last_tid_.reset();
    at_start_ = run->offset != first_offset();
    int64_t first_ns = kInt64Max;
    const KernelAbi abi = context.file.kernel.abi;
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
        first_ns = std::min(first_ns, time_ns());
        look_at_event(context.classes.of(page.payload(), abi.order), page.payload(), abi.order, time_ns());
      }
      at_start_ = false;
    }
    run->first_ns = first_ns;
  }

  void hand_over(const DatContext& context) const {
    context.trace.catalog.info.lost_events += lost_events_;
    for (const auto& [tid, task] : seen_) {
      if (task.is_used) context.tasks.note_use(tid, run->stream->cpu);
      if (task.is_process) context.tasks.note_process(tid);
      if (task.creator != 0) context.tasks.note_sibling(tid, task.creator);
      context.tasks.note_name(tid, task.name, task.name_time_ns);
      context.tasks.note_tgid(tid, task.tgid);
    }
  }

  Run* run = nullptr;

 private:
  struct Seen {
    bool is_used = false;
    bool is_process = false;
    int32_t tgid = 0;
    int32_t creator = 0;
    int64_t name_time_ns = 0;
    std::string name;
  };

  uint64_t first_offset() const { return run->stream->offset + (run->stream->codec ? 4 : 0); }

  void look_at_event(const EventClass& event, std::string_view payload, ByteOrder order, int64_t time_ns) {
    const int32_t tid = event.tid(payload, order);
    if (tid != last_tid_) {
      last_tid_ = tid;
      seen_[tid].is_used = true;
      if (event.tgid != nullptr) seen_[tid].tgid = static_cast<int32_t>(event.tgid->number(payload).value_or(0));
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
      name(change->prev, time_ns).is_used = true;
      name(change->next, time_ns).is_used = true;
    } else if (event.role == Role::kWakeup) {
      const std::optional<SchedWakeup> wakeup = event.wakeup_layout->read(payload);
      if (!wakeup) return;
      run->has_wakeups = true;
      name(wakeup->woken, time_ns).is_used = true;
    } else if (event.role == Role::kGraphEntry) {
      run->has_calls = true;
    } else if (event.role == Role::kNewTask) {
      Seen& child = name({event.first->number(payload).value_or(0), event.second->text(payload)}, time_ns);
      if ((event.third->number(payload).value_or(0) & kCloneThread) != 0) child.creator = tid;
    } else if (event.role == Role::kRename) {
      const TracepointField* renamed = event.tracepoint->format().find("pid");
      name({renamed != nullptr ? renamed->number(payload).value_or(0) : tid, event.first->text(payload)}, time_ns);
    } else if (event.role == Role::kMarker) {
      const Marker marker = parse_marker(event.second->text(payload));
      if (marker.names_writers_process() && seen_[tid].tgid == 0) seen_[tid].tgid = *marker.tgid;
      if (marker.needs_track()) seen_[marker.tgid.value_or(0)].is_process = true;
    }
  }

  Seen& name(const SchedTask& task, int64_t time_ns) {
    Seen& seen = seen_[static_cast<int32_t>(task.tid)];
    if (seen.name != task.name) seen.name = task.name.substr(0, Tasks::kMaxName);
    seen.name_time_ns = time_ns;
    return seen;
  }

  tsl::robin_map<int32_t, Seen, NumberHash> seen_;
  uint64_t lost_events_ = 0;
  std::optional<int32_t> last_tid_;
  bool at_start_ = false;
};

void read_name_table(std::string_view text, Tasks& tasks) {
  while (!text.empty()) {
    std::string_view line = scan::take_until(text, '\n');
    if (const std::optional<int32_t> tid = scan::number<int32_t>(scan::take_until(line, ' '))) {
      tasks.note_name(*tid, line, Tasks::kFromTable);
    }
  }
}

}  // namespace

void survey(const DatContext& context, std::vector<Run>& runs) {
  read_name_table(context.file.kernel.task_names, context.tasks);
  std::vector<RunLoader> loaders(context.trace.pool.threads());
  OrderedJobs<RunSurvey> jobs(
      context.trace.pool, context.trace.budget,
      [&](RunSurvey& job) { job.look(context, loaders[WorkerPool::thread_index()]); },
      [&](RunSurvey& job) { job.hand_over(context); });
  for (Run& run : runs) {
    jobs.next().run = &run;
    jobs.submit();
  }
  jobs.drain();
  // Leading stacks are decoded with the run before them.
  for (size_t i = 1; i < runs.size(); ++i) {
    if (runs[i].leading_stacks != 0) runs[i - 1].first_ns = std::min(runs[i - 1].first_ns, runs[i].first_ns);
  }
  context.tasks.settle();
}

}  // namespace traceconv::ftrace
