#pragma once

#include "app/pipeline/request.h"
#include "app/pipeline/stages/stage.h"
#include "converter/analysis/slices/slice_table.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// Keeps the events of the chosen processes, threads and names. An end goes the way of its begin.
class Selector final : public Filter {
 public:
  static bool is_needed(const Request& request);

  // Adds the source events that it drops to `filtered`.
  Selector(const Workspace& workspace, const Selection& selection, uint64_t& filtered, Stage& next)
      : Filter(next),
        catalog_(workspace.catalog),
        names_(workspace.options.events),
        selection_(selection),
        filtered_(filtered),
        open_(workspace) {}

  // Marks the processes and tracks that are not chosen, and removes what the trace's info says of them. Call it once
  // the catalog is complete and counted.
  void hide_others();

 private:
  void filter(std::span<const Event> events, Chunk& out) override;
  bool keeps(const Event& event, TrackId& track);
  bool keeps_track(TrackId track);
  bool keeps_name(const Event& event);
  void add_scheduling(Event event, Chunk& out);
  void add_without_others(Event event, Chunk& out);
  void drop(const Event& event) { filtered_ += event.has(Event::kDerived) ? 0 : 1; }

  Catalog& catalog_;
  const std::vector<std::string>& names_;
  const Selection& selection_;
  uint64_t& filtered_;
  IdMap<TrackId, std::optional<bool>> tracks_;
  IdMap<TypeId, std::optional<bool>> types_;
  IdMap<TypeId, TypeId> without_fields_;
  SliceTable<TrackId> open_;  // The track of each begin that is kept.
};

}  // namespace traceconv
