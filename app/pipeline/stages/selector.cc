#include "app/pipeline/stages/selector.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/pipeline/metadata_events.h"
#include "app/pipeline/stages/merge_processes.h"
#include "converter/base/os/file.h"
#include "converter/ir/attribute_edits.h"
#include "converter/ir/attributes.h"
#include "converter/ir/conventions.h"
#include "converter/ir/dotnet_events.h"

namespace traceconv {
namespace {

template <typename Items, typename Item>
bool has_item(const Items& items, const Item& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

// Merging may have renumbered a process or a thread; the number in the input selects it too.
bool has_number(const std::vector<int64_t>& numbers, int64_t number, std::string_view attributes,
                std::string_view original) {
  const std::optional<Value> was = find_attribute(attributes, AttributeKind::kArg, original);
  return has_item(numbers, number) || (was && was->kind == ValueKind::kInt && has_item(numbers, was->as_int()));
}

bool chooses_tracks(const Selection& s) {
  return !s.pids.empty() || !s.processes.empty() || !s.tids.empty() || !s.threads.empty();
}

// Linux keeps 15 bytes of a name, and PyTorch ends some with a space.
bool is_called_one_of(std::string_view known, const std::vector<std::string>& names) {
  constexpr size_t kCommSize = 15;
  return std::ranges::any_of(names, [known](std::string_view name) {
    return trim(known) == trim(name) || (known.size() == kCommSize && name.starts_with(known));
  });
}

// "cycles" also selects "cycles:u", but "sched" does not select "sched:sched_switch".
bool is_type_called(const RecordType& type, std::string_view name) {
  if (type.source_name == name || type.name == name) return true;
  if (is_thread_sample(type)) return name == "Thread/Sample" || (name == kManagedSamples && !type.is_off_cpu);
  return type.name.starts_with(name) && (type.name[name.size()] == ':' || type.name[name.size()] == '/');
}

}  // namespace

bool is_process_named(std::string_view name, const std::vector<std::string>& names) {
  return is_called_one_of(name, names) || is_called_one_of(base_name(name), names);
}

bool Selector::is_needed(const Request& request) {
  const Selection& s = request.selection;
  return chooses_tracks(s) || !s.categories.empty() || !request.options.events.empty();
}

void Selector::filter(std::span<const Event> events, Chunk& out) {
  for (const Event& event : events) {
    if (event.kind == Kind::kSwitch || event.kind == Kind::kWakeup) {
      add_scheduling(event, out);
    } else if (TrackId track = event.track; keeps(event, track)) {
      out.events.emplace_back(event).track = track;
    } else {
      drop(event);
    }
  }
}

// An async end on a track that is not chosen moves to that of its begin.
bool Selector::keeps(const Event& event, TrackId& track) {
  if (ends_slice(event.kind)) {
    if (const auto closed = open_.end(event)) {
      if (!keeps_track(track)) track = closed->slice;
      return closed->slice != TrackId::kNone;
    }
  }
  const bool kept = keeps_track(track) && keeps_name(event);
  if (begins_slice(event.kind)) open_.begin(event, kept ? track : TrackId::kNone);
  return kept;
}

// These have two threads. The side of a switch that is not chosen becomes unknown, and such a wakeup a plain record.
void Selector::add_scheduling(Event event, Chunk& out) {
  // A chosen switch is not whole without the one that says when the thread came back, which has no name to choose.
  const bool is_switch = event.kind == Kind::kSwitch;
  if (!keeps_name(event) && !(is_switch && has_switches_ && event.has(Event::kDerived))) return drop(event);
  has_switches_ = has_switches_ || is_switch;
  const TrackId other = event.kind == Kind::kWakeup ? event.as_wakeup().woken : event.as_switch().next;
  const bool keeps_own = keeps_track(event.track);
  const bool keeps_other = other != TrackId::kNone && keeps_track(other);
  if (keeps_own && (keeps_other || other == TrackId::kNone)) return out.events.push_back(event);
  if (!keeps_own) drop(event);
  if (event.kind == Kind::kWakeup) {
    if (!keeps_own) return;
    event.kind = Kind::kInstant;
    event.value = 0;
    event.flags &= ~Event::kHasValue;
    return add_without_others(event, out);
  }
  Switch change = event.as_switch();
  if (keeps_own) {
    change.next = TrackId::kNone;
  } else {
    if (!keeps_other) return;
    change.prev_known = false;
    event.track = other;
    event.flags |= Event::kDerived;
  }
  event.value = std::bit_cast<uint64_t>(change);
  add_without_others(event, out);
}

// The record's fields name both threads, and its stack is that of the thread which leaves. A provider's record keeps
// its layout, by which viewers decode it.
void Selector::add_without_others(Event event, Chunk& out) {
  EventData data{.name = event.name()};
  if (event.kind != Kind::kSwitch || event.as_switch().prev_known) data.stack = event.stack();
  if (is_wait_at_edge(event)) data.attributes = event.attributes();
  if (catalog_[event.type].event_id) {
    data.fields = event.fields();
    data.attributes = event.attributes();
  } else {
    TypeId& bare = without_fields_[event.type];
    if (bare == TypeId::kNone) {
      RecordType type = catalog_[event.type];
      type.fields.clear();
      bare = catalog_.intern(type);
    }
    event.type = bare;
  }
  out.add(event, data);
}

void Selector::remember_names() {
  for (uint32_t i = 1; i < catalog_.process_limit(); ++i)
    processes_once_named_[ProcessId{i}] = is_process_named(catalog_[ProcessId{i}].name, selection_.processes) ? 1 : 0;
  for (uint32_t i = 1; i < catalog_.track_limit(); ++i)
    tracks_once_named_[TrackId{i}] = has_chosen_name(TrackId{i}) ? 1 : 0;
}

void Selector::hide_others() {
  if (!chooses_tracks(selection_)) return;
  IdMap<ProcessId, uint8_t> is_chosen;
  std::set<std::pair<int64_t, std::optional<int64_t>>> chosen;  // A pid, without and with each tid.
  for (uint32_t i = 1; i < catalog_.track_limit(); ++i) {
    const Track& track = catalog_[TrackId{i}];
    if (keeps_track(TrackId{i})) {
      is_chosen[track.process] = 1;
      chosen.insert({{catalog_[track.process].pid, std::nullopt}, {catalog_[track.process].pid, track.tid}});
    } else {
      set_property(catalog_.edit(TrackId{i}).attributes, kNotSelected, Value{});
    }
  }
  for (uint32_t i = 1; i < catalog_.process_limit(); ++i) {
    if (is_chosen[ProcessId{i}] == 0) set_property(catalog_.edit(ProcessId{i}).attributes, kNotSelected, Value{});
  }
  std::string& attributes = catalog_.info.attributes;
  Buffer events;
  copy_metadata_events(attributes, events, [&](const MetadataOwner& owner) {
    return chosen.contains({owner.pid, owner.is_thread ? std::optional(owner.tid) : std::nullopt});
  });
  set_metadata_events(attributes, events.view());
  set_property(attributes, kRecorderCommand, std::nullopt);  // It has the arguments of the program that it started.
}

bool Selector::keeps_track(TrackId id) {
  std::optional<bool>& kept = tracks_[id];
  if (!kept) kept = keeps_process(catalog_[id].process) && keeps_thread(id);
  return *kept;
}

bool Selector::keeps_process(ProcessId id) {
  if (selection_.pids.empty() && selection_.processes.empty()) return true;
  const Process& process = catalog_[id];
  return id != ProcessId::kNone &&
         (has_number(selection_.pids, process.pid, process.attributes, kOriginalPid) ||
          processes_once_named_[id] != 0 || is_process_named(process.name, selection_.processes));
}

bool Selector::has_chosen_name(TrackId id) {
  return tracks_once_named_[id] != 0 || is_called_one_of(catalog_[id].name, selection_.threads);
}

bool Selector::keeps_thread(TrackId id) {
  const Track& track = catalog_[id];
  if (track.tid && has_number(selection_.tids, *track.tid, track.attributes, kOriginalTid)) return true;
  if (selection_.threads.empty()) return selection_.tids.empty();
  if (track.kind != TrackKind::kCounter && has_chosen_name(id)) return true;
  if (track.kind == TrackKind::kThread || !track.tid) return false;
  // A lane or a counter goes with its thread.
  for (; tracks_known_ < catalog_.track_limit(); ++tracks_known_) {
    const Track& other = catalog_[TrackId{tracks_known_}];
    if (other.kind == TrackKind::kThread && other.tid) threads_[{other.process, *other.tid}] = TrackId{tracks_known_};
  }
  const auto thread = threads_.find({track.process, *track.tid});
  return thread != threads_.end() && has_chosen_name(thread->second);
}

bool Selector::keeps_category(TypeId type) {
  if (selection_.categories.empty()) return true;
  std::optional<bool>& kept = categories_[type];
  if (!kept) {
    kept = std::ranges::any_of(categories_of(catalog_[type]),
                               [this](std::string_view one) { return has_item(selection_.categories, one); });
  }
  return *kept;
}

void Selector::drop(const Event& event) {
  filtered_ += event.has(Event::kDerived) ? 0 : 1;
  if (has_passed_any()) return;
  const Test failed = keeps_track(event.track) ? (keeps_category(event.type) ? Test::kEvent : Test::kCategory)
                      : keeps_process(catalog_[event.track].process) ? Test::kThread
                                                                     : Test::kProcess;
  if (failed < last_test_) return;
  if (!candidates_ || failed > last_test_) candidates_.emplace(catalog_);
  last_test_ = failed;
  candidates_->add(event);
}

std::string Selector::why_empty(const Report& /*counts*/) const {
  const Contents there = candidates_ ? candidates_->contents() : Contents();
  const auto flags = [](bool by_number, const char* number_flag, bool by_name, const char* name_flag) {
    if (by_number && by_name) return fmt::format("{} and {} match", number_flag, name_flag);
    return fmt::format("{} matches", by_number ? number_flag : name_flag);
  };
  std::vector<std::string> choices;
  switch (last_test_) {
    case Test::kProcess:
      for (const Contents::Process& process : there.processes)
        choices.emplace_back(trim(fmt::format("{} (pid {})", process.name, process.pid)));
      return fmt::format("{} no process; the processes are: {}",
                         flags(!selection_.pids.empty(), "--pid", !selection_.processes.empty(), "--process"),
                         show_choices(choices));
    case Test::kThread:
      for (const Contents::Thread& thread : there.threads)
        choices.emplace_back(
            trim(thread.tid ? fmt::format("{} (tid {})", trim(thread.name), *thread.tid) : thread.name));
      return fmt::format("{} no thread; the threads are: {}",
                         flags(!selection_.tids.empty(), "--tid", !selection_.threads.empty(), "--thread"),
                         show_choices(choices));
    case Test::kCategory:
      return "--category matches no event; the categories are: " + show_choices(there.categories);
    case Test::kEvent:
      break;
  }
  return "--event matches no event; the types are: " + show_choices(there.types) +
         (there.slice_names.empty() ? "" : "; the slices are: " + show_choices(there.slice_names));
}

bool Selector::keeps_name(const Event& event) {
  if (!keeps_category(event.type)) return false;
  if (names_.empty()) return true;
  std::optional<bool>& kept = types_[event.type];
  if (!kept) {
    const RecordType& type = catalog_[event.type];
    kept =
        std::any_of(names_.begin(), names_.end(), [&](const std::string& name) { return is_type_called(type, name); });
  }
  if (*kept || has_item(names_, event.name())) return true;
  if (event.kind >= Kind::kBegin && event.kind <= Kind::kAsyncEnd)
    return has_item(names_, is_async(event.kind) ? kAsyncSlicesEvent : kSlicesEvent);
  if (event.kind == Kind::kCounter) return has_item(names_, catalog_[event.track].name);
  return wants_waits_ && (event.kind == Kind::kSwitch || catalog_[event.type].is_off_cpu);
}

}  // namespace traceconv
