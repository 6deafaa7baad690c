#include "writers/chrome_json/schedule_rows.h"

#include <fmt/format.h>

namespace traceconv::chrome_json_writer {

void ScheduleRows::on_cpu(uint16_t cpu, int64_t time_ns, TrackId before, TrackId after, const Event* cause) {
  if (!cpu_seat_) cpu_seat_ = seats_.add_process("CPUs");
  if (cpu >= cpu_rows_.size()) cpu_rows_.resize(cpu + size_t{1});
  Row& row = cpu_rows_[cpu];
  if (row.id == 0) row = add_row(*cpu_seat_, fmt::format("CPU {}", cpu), time_ns);
  if (before != TrackId::kNone) add_line('e', row, thread_name(before), time_ns);
  if (after != TrackId::kNone) add_line('b', row, thread_name(after), time_ns, cause);
}

void ScheduleRows::on_state(TrackId thread, int64_t time_ns, std::string_view before, std::string_view after,
                            const Event* cause) {
  const Row& row = state_row(thread, time_ns);
  if (!before.empty()) add_line('e', row, before, time_ns);
  if (!after.empty()) add_line('b', row, after, time_ns, cause);
}

void ScheduleRows::on_mark(TrackId thread, const Event& cause) {
  add_line('n', state_row(thread, cause.time_ns), catalog_[cause.type].name, cause.time_ns, &cause);
}

ScheduleRows::Row ScheduleRows::add_row(Seat seat, std::string_view name, int64_t time_ns) {
  const Row row{seat, uint64_t{rows_.size()} + 1, pages_.keep_name(name)};
  rows_.push_back(row);
  add_line('b', row, row.name, time_ns);
  return row;
}

const ScheduleRows::Row& ScheduleRows::state_row(TrackId thread, int64_t time_ns) {
  Row& row = state_rows_[thread];
  if (row.id == 0) {
    const Track& track = catalog_[thread];
    const std::string name =
        track.name.empty() || !track.tid ? seats_.label(thread) : fmt::format("{} {}", track.name, *track.tid);
    row = add_row(seats_.of(thread), name + " state", time_ns);
  }
  return row;
}

std::string_view ScheduleRows::thread_name(TrackId thread) {
  std::string_view& name = thread_names_[thread];
  if (name.empty()) name = pages_.keep_name(seats_.label(thread));
  return name;
}

void ScheduleRows::add_line(char phase, const Row& row, std::string_view name, int64_t time_ns, const Event* cause) {
  pages_.add({.phase = phase,
              .category = Line::Category::kSchedule,
              .seat = row.seat,
              .name = name,
              .time_ns = time_ns,
              .value = row.id},
             cause);
}

void ScheduleRows::finish(int64_t time_ns) {
  schedule_.finish(time_ns);
  for (const Row& row : rows_) add_line('e', row, row.name, time_ns);
}

}  // namespace traceconv::chrome_json_writer
