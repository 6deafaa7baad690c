#pragma once

#include "converter/ir/event.h"
#include "writers/firefox/json_out.h"

namespace traceconv::firefox_writer {

class Counters {
 public:
  Counters(const Workspace& workspace, Spool& spool)
      : catalog_(workspace.catalog), losses_(workspace.losses), spool_(spool) {}

  void add(const Event& counter);
  bool has(TrackId track) { return points_[track].size != 0; }
  // The members of the counter's object, but for its process.
  void write(JsonOut& out, TrackId track, int64_t start_ns);

 private:
  struct Point {
    int64_t time_ns;
    double change;
  };

  const Catalog& catalog_;
  Losses& losses_;
  Spool& spool_;
  IdMap<TrackId, Spool::List> points_;
  IdMap<TrackId, double> levels_;
};

}  // namespace traceconv::firefox_writer
