// Slices, instants and the states of threads, as the viewer's markers.
#pragma once

#include <string>
#include <vector>

#include "converter/analysis/sched/schedule.h"
#include "converter/analysis/slices/slice_table.h"
#include "converter/analysis/slices/stray_ends.h"
#include "converter/ir/chunk.h"
#include "writers/firefox/shared_tables.h"

namespace traceconv::firefox_writer {

class Markers final : private Schedule::Sink {
 public:
  Markers(const Workspace& workspace, Spool& spool, SharedTables& tables);

  // Takes events in time order.
  void add(const Event& event);
  void finish(int64_t end_ns);

  bool has(TrackId track) { return tracks_[track].rows.size != 0; }
  void write(JsonOut& out, TrackId track, int64_t start_ns);
  // The categories and the schemas, for `meta`.
  void write_definitions(JsonOut& out) const;

 private:
  enum Phase : uint32_t { kInstant, kInterval, kUnfinished };
  enum class Role : uint8_t { kPlain, kAsync, kSummary };
  struct Row {
    int64_t start_ns, end_ns;
    uint32_t name, category;
    uint64_t phase;
  };
  struct TrackMarkers {
    Spool::List rows, data;
    int64_t state_since_ns = 0;
  };
  struct Open {
    OwnedEvent begin;
    uint64_t serial;
    size_t heap_bytes() const { return begin->data_size; }
  };

  void add_marker(const Event& event, const Event* end, Phase phase, int64_t end_ns);
  void encode_data(const Event& event, const Event* end);
  void add_field(std::string_view key, const Value& value);
  uint32_t category(std::string_view name, Role role);

  void on_cpu(uint16_t, int64_t, TrackId, TrackId, const Event*) override {}
  void on_state(TrackId thread, int64_t time_ns, std::string_view before, std::string_view after,
                const Event* cause) override;
  void on_mark(TrackId, const Event&) override {}

  const Catalog& catalog_;
  Losses& losses_;
  Spool& spool_;
  SharedTables& tables_;
  MemoryCharge charge_;
  IdMap<TrackId, TrackMarkers> tracks_;
  SliceTable<Open> open_;
  uint64_t serial_ = 0;
  Schedule schedule_{catalog_, *this};
  StringIndex categories_;  // Each is a Role and a name.
  StringIndex schemas_;     // Each is the keys of its fields, with their sizes.
  StrayEnds stray_ends_;
  uint64_t flows_ = 0;
  uint64_t without_schema_ = 0;
  uint64_t without_details_ = 0;
  Buffer attributes_, keys_, data_, nested_;
};

}  // namespace traceconv::firefox_writer
