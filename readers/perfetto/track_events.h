// Slices, instants, counters and flows, as Chrome and Perfetto's SDK write them.
#pragma once

#include "readers/common/stacks/v8_events.h"
#include "readers/perfetto/event_args.h"
#include "readers/perfetto/outlines.h"
#include "readers/perfetto/stacks.h"
#include "readers/perfetto/tracks.h"

namespace traceconv::perfetto {

class TrackEvents {
 public:
  TrackEvents(Context& context, Tracks& tracks, Stacks& stacks)
      : context_(context), trace_(context.trace), tracks_(tracks), stacks_(stacks), args_(context, attributes_) {}

  void read(std::string_view track_event, int64_t packet_time_ns, Sequence& sequence);
  void read(const Outline& outline, std::string_view rest, int64_t packet_time_ns, Sequence& sequence);
  // Adds Chrome's facts about the recording to the trace's attributes.
  void read_metadata(const Message& entry);
  // Once the trace's clocks are described.
  void finish();

 private:
  struct Draft {
    // Without a constructor, GCC clears all of it with `rep stos`, which takes as long as decoding a small event.
    explicit Draft(int64_t time_ns) { row.time_ns = time_ns; }

    Event row;
    uint64_t type = 0;  // A TrackEvent type.

    std::optional<uint64_t> track_uuid;
    std::optional<std::string_view> legacy;
    uint64_t counter_value = 0;
    bool counter_is_double = false;
    std::string_view name;
    std::span<const FrameId> stack;
    size_t category_count = 0;
    std::string_view category;                      // The first.
    InternedData::Entry* category_entry = nullptr;  // Of the first, if it is interned.
  };
  // Counter values that ride on an event.
  struct Extras {
    void clear() {
      uuids.clear();
      values.clear();
    }

    std::vector<uint64_t> uuids;
    std::vector<uint64_t> values;
  };

  // A legacy event's arguments may be its counter values or its metadata.
  bool wants_args(const Draft& draft) const { return trace_.wants_args || draft.type == 0; }
  void start_event(Sequence& sequence);
  void read_rest(std::string_view rest, Draft& draft);
  void finish_event(Draft& draft);
  void read_fields(std::string_view track_event, Draft& draft);
  void read_rare_field(const WireField& field, Draft& draft);
  void add_interned_category(Draft& draft, uint64_t iid);
  void add_category(Draft& draft, std::string_view category);
  TypeId type_of(const Draft& draft);
  TypeId look_up_type(const Draft& draft, InternedData::Entry* entry);
  TrackEntry* track_of(const Draft& draft);
  void add_extras(const Extras& extras, std::span<const uint64_t> default_uuids, bool are_doubles,
                  const Event& carrier);
  uint64_t counter_bits(const TrackEntry& counter, uint64_t bits, bool& is_double);
  void add_counter(Draft& draft, TrackEntry& track);
  void add_on_track(Draft& draft, Kind kind, TrackEntry* track);
  void add_row(const Draft& draft);

  // In legacy_events.cc.
  void read_legacy(Draft& draft, TrackEntry* track);
  TrackId legacy_track(const Message& legacy, TrackEntry* track);
  uint64_t legacy_key(const Message& legacy, const Draft& draft);
  void add_legacy_flow_attribute(const Message& legacy);
  void add_legacy_counters(const Draft& draft);
  void apply_legacy_metadata(const Draft& draft);
  void add_v8_event(const Message& legacy, const Draft& draft);

  Context& context_;
  TraceBuilder& trace_;
  Tracks& tracks_;
  Stacks& stacks_;
  Buffer attributes_;
  EventArgs args_;
  V8Events v8_events_{trace_, kMissingDefinition, kNoClock};

  // Of the current event.
  Sequence* sequence_ = nullptr;
  Extras integers_;
  Extras doubles_;
  std::string categories_;  // Joined, when there are several.
  std::string repaired_name_;

  StringIndex type_keys_;
  std::vector<TypeId> types_;  // By index in type_keys_.
  TypeId plain_type_ = TypeId::kNone;
};

}  // namespace traceconv::perfetto
