// Draws the schedule as async slices, which keeps it apart from the threads' own slices. Viewers name an async row
// after its outermost slice, so each row lies inside one that is called "CPU 0" or "worker 12 state".
#pragma once

#include <vector>

#include "converter/analysis/sched/schedule.h"
#include "writers/chrome_json/pages.h"
#include "writers/chrome_json/seats.h"

namespace traceconv::chrome_json_writer {

class ScheduleRows final : private Schedule::Sink {
 public:
  ScheduleRows(const Catalog& catalog, Seats& seats, Pages& pages)
      : catalog_(catalog), seats_(seats), pages_(pages), schedule_(catalog, *this) {}

  void add(const Event& event) { schedule_.add(event); }
  void finish(int64_t time_ns);

 private:
  struct Row {
    Seat seat;
    uint64_t id = 0;  // 0 until the row is used.
    std::string_view name;
  };

  void on_cpu(uint16_t cpu, int64_t time_ns, TrackId before, TrackId after, const Event* cause) override;
  void on_state(TrackId thread, int64_t time_ns, std::string_view before, std::string_view after,
                const Event* cause) override;
  void on_mark(TrackId thread, const Event& cause) override;

  Row add_row(Seat seat, std::string_view name, int64_t time_ns);
  const Row& state_row(TrackId thread, int64_t time_ns);
  std::string_view thread_name(TrackId thread);
  void add_line(char phase, const Row& row, std::string_view name, int64_t time_ns, const Event* cause = nullptr);

  const Catalog& catalog_;
  Seats& seats_;
  Pages& pages_;
  Schedule schedule_;
  std::optional<Seat> cpu_seat_;
  std::vector<Row> cpu_rows_;
  IdMap<TrackId, Row> state_rows_;
  IdMap<TrackId, std::string_view> thread_names_;
  PagedArray<Row> rows_;  // By first use.
};

}  // namespace traceconv::chrome_json_writer
