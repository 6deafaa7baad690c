#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "app/pipeline/source.h"
#include "app/pipeline/stages/clip_marks.h"
#include "converter/analysis/slices/slice_table.h"

namespace traceconv {

// Where a track of an input is in the merged trace.
struct MergedPlace {
  TrackId track = TrackId::kNone;
  uint32_t source = 0;
  uint32_t first_cpu = 0;
};

// Undoes what Clipper did between two parts of a split: joins the pieces of slices and waits, and drops the counters'
// values and the running threads that a part repeats. Events stay on the tracks of their inputs.
class SeamJoin {
 public:
  SeamJoin(const Workspace& workspace, std::span<const Source> sources, const IdMap<TrackId, MergedPlace>& places)
      : catalog_(workspace.catalog), sources_(sources), places_(places), parts_(sources.size()), open_(workspace) {}

  // Rows in `out` may borrow from `events`.
  void add(std::span<const Event> events, Chunk& out);
  void finish(Chunk& out) { add_ends_until(kInt64Max, out); }

 private:
  // Where a slice's begin has gone, and so its end must.
  struct Begun {
    TrackId track = TrackId::kNone;
    uint64_t key = 0;
  };
  struct Piece {
    Begun begun;
    uint64_t identity = 0;
    bool goes_on = false;      // Its begin has said so.
    bool is_whole = false;     // Its length was known, so its end is not needed.
    std::string attributes{};  // Of a begin that was dropped.

    size_t heap_bytes() const { return attributes.size(); }
  };
  // A format may number its async operations anew in each file.
  struct Part {
    std::map<uint64_t, uint64_t> keys;  // From those of the part, for the operations that it continues.
    std::set<uint64_t> held_keys;       // What those stand for.
    bool has_own_switch = false;
  };

  void add_slice(const Event& event, Chunk& out);
  bool add_by_length(const Event& event, ClipMarks marks, Chunk& out) const;
  void add_end(const Event& event, Chunk& out);
  void add_ends_until(int64_t time_ns, Chunk& out);
  std::optional<Begun> take_open(const Event& event, uint64_t identity);
  bool is_repeated(const Event& event);

  const MergedPlace& place_of(TrackId track) const { return *places_.find(track); }
  const Source::Seams& seams_of(const Event& event) const { return sources_[place_of(event.track).source].seams; }
  uint64_t key_of(const Event& event) const;
  Event in_own_part(Event event) const;

  const Catalog& catalog_;
  std::span<const Source> sources_;
  const IdMap<TrackId, MergedPlace>& places_;
  std::vector<Part> parts_;
  SliceTable<Piece> open_;
  std::multimap<uint64_t, Begun> between_parts_;  // By identity: a slice's name and true start.
  std::multimap<int64_t, OwnedEvent> due_ends_;
  IdMap<TrackId, std::optional<std::pair<uint32_t, uint64_t>>> counters_;  // The latest source and value.
};

}  // namespace traceconv
