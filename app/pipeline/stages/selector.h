#pragma once

#include <algorithm>
#include <map>

#include "app/pipeline/contents/census.h"
#include "app/pipeline/request.h"
#include "app/pipeline/stages/stage.h"
#include "converter/analysis/profile/weight.h"
#include "converter/analysis/slices/slice_table.h"
#include "converter/ir/workspace.h"

namespace traceconv {

// Whether --process with these names chooses a process of that name.
bool is_process_named(std::string_view name, const std::vector<std::string>& names);

// Keeps the events of the chosen processes, threads, categories and names. An end goes the way of its begin.
class Selector final : public Filter {
 public:
  static bool is_needed(const Request& request);

  // Adds the source events that it drops to `filtered`.
  Selector(const Workspace& workspace, const Selection& selection, uint64_t& filtered, Stage& next)
      : Filter(next),
        catalog_(workspace.catalog),
        names_(workspace.options.events),
        wants_waits_(workspace.options.weight == kOffCpuEvent || std::ranges::count(names_, kOffCpuEvent) != 0),
        selection_(selection),
        filtered_(filtered),
        open_(workspace) {}

  // Call it before names are redacted. What they choose now stays chosen.
  void remember_names();
  // Marks the processes and tracks that are not chosen, and removes what the trace's info says of them. Call it once
  // the catalog is complete and counted.
  void hide_others();
  std::string why_empty(const Report& counts) const override;

 private:
  enum class Test : uint8_t { kProcess, kThread, kCategory, kEvent };

  void filter(std::span<const Event> events, Chunk& out) override;
  bool keeps(const Event& event, TrackId& track);
  bool keeps_track(TrackId track);
  bool keeps_process(ProcessId id);
  bool keeps_thread(TrackId id);
  bool has_chosen_name(TrackId id);
  bool keeps_category(TypeId type);
  bool keeps_name(const Event& event);
  void add_scheduling(Event event, Chunk& out);
  void add_without_others(Event event, Chunk& out);
  void drop(const Event& event);

  Catalog& catalog_;
  const std::vector<std::string>& names_;
  const bool wants_waits_;
  bool has_switches_ = false;
  const Selection& selection_;
  uint64_t& filtered_;
  IdMap<TrackId, std::optional<bool>> tracks_;
  IdMap<ProcessId, uint8_t> processes_once_named_;
  IdMap<TrackId, uint8_t> tracks_once_named_;
  IdMap<TypeId, std::optional<bool>> types_;
  IdMap<TypeId, TypeId> without_fields_;
  SliceTable<TrackId> open_;  // The track of each begin that is kept.
  IdMap<TypeId, std::optional<bool>> categories_;
  std::map<std::pair<ProcessId, int64_t>, TrackId> threads_;  // By tid, among the tracks below `tracks_known_`.
  uint32_t tracks_known_ = 1;
  // Until an event is kept: the last test that any has reached, and the events that failed it.
  Test last_test_ = Test::kProcess;
  std::optional<Census> candidates_;
};

}  // namespace traceconv
