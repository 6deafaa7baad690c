#include "app/pipeline/stages/selector.h"

#include <algorithm>

#include "app/pipeline/stages/merge_processes.h"
#include "converter/base/os/file.h"
#include "converter/ir/attributes.h"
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

// Linux keeps 15 bytes of a name.
bool is_process_called(const Process& process, std::string_view name) {
  constexpr size_t kCommSize = 15;
  return process.name == name || base_name(process.name) == name ||
         (process.name.size() == kCommSize && name.starts_with(process.name));
}

// "cycles" also selects "cycles:u", but "sched" does not select "sched:sched_switch".
bool is_type_called(const RecordType& type, std::string_view name) {
  if (type.source_name == name || type.name == name) return true;
  if (is_thread_sample(type)) return name == "Thread/Sample" || (name == kManagedSamples && !type.is_off_cpu);
  return type.name.starts_with(name) && (type.name[name.size()] == ':' || type.name[name.size()] == '/');
}

}  // namespace

bool Selector::is_needed(const Request& request) {
  const Selection& s = request.selection;
  return !s.pids.empty() || !s.processes.empty() || !s.tids.empty() || !request.options.events.empty();
}

void Selector::filter(std::span<const Event> events, Chunk& out) {
  for (const Event& event : events) {
    if (event.kind == Kind::kSwitch || event.kind == Kind::kWakeup) {
      add_scheduling(event, out);
    } else {
      keeps(event) ? out.events.push_back(event) : drop(event);
    }
  }
}

bool Selector::keeps(const Event& event) {
  if (ends_slice(event.kind)) {
    if (const auto closed = open_.end(event)) return closed->slice;
  }
  const bool kept = keeps_track(event.track) && keeps_name(event);
  if (begins_slice(event.kind)) open_.begin(event, kept);
  return kept;
}

// These have two threads. The side of a switch that is not chosen becomes unknown.
void Selector::add_scheduling(Event event, Chunk& out) {
  if (!keeps_name(event)) return drop(event);
  if (event.kind == Kind::kWakeup) return keeps_track(event.track) ? out.events.push_back(event) : drop(event);
  Switch change = event.as_switch();
  const bool keeps_next = change.next != TrackId::kNone && keeps_track(change.next);
  if (!keeps_next) change.next = TrackId::kNone;
  if (!keeps_track(event.track)) {
    drop(event);
    if (!keeps_next) return;
    change.prev_known = false;
    event.track = change.next;
    event.flags |= Event::kDerived;
  }
  event.value = std::bit_cast<uint64_t>(change);
  out.events.push_back(event);
}

bool Selector::keeps_track(TrackId id) {
  std::optional<bool>& kept = tracks_[id];
  if (kept) return *kept;
  const Track& track = catalog_[id];
  const Process& process = catalog_[track.process];
  const auto is_called = [&](const std::string& name) { return is_process_called(process, name); };
  const bool process_chosen = track.process != ProcessId::kNone &&
                              (has_number(selection_.pids, process.pid, process.attributes, kOriginalPid) ||
                               std::any_of(selection_.processes.begin(), selection_.processes.end(), is_called));
  const bool thread_chosen = track.tid && has_number(selection_.tids, *track.tid, track.attributes, kOriginalTid);
  kept = (process_chosen || (selection_.pids.empty() && selection_.processes.empty())) &&
         (thread_chosen || selection_.tids.empty());
  return *kept;
}

bool Selector::keeps_name(const Event& event) {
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
  return event.kind == Kind::kSwitch && has_item(names_, "off-cpu");
}

}  // namespace traceconv
