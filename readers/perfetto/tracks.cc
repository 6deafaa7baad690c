#include "readers/perfetto/tracks.h"

#include "converter/base/text/text.h"
#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::CounterDescriptor;
using pftrace::ProcessDescriptor;
using pftrace::ProcessEntry;
using pftrace::ThreadDescriptor;
using pftrace::ThreadEntry;
using pftrace::TrackDescriptor;
using Role = TrackEntry::Role;

constexpr int kMaxAncestors = 64;

// Chrome leaves names out when it filters a trace for privacy, and gives a number for the role.
constexpr std::string_view kProcessRoles[] = {"", "Browser", "Renderer", "Utility", "Zygote", "SandboxHelper", "Gpu"};
constexpr std::string_view kThreadRoles[] = {"",
                                             "CrProcessMain",
                                             "ChromeIOThread",
                                             "ThreadPoolBackgroundWorker&",
                                             "ThreadPoolForegroundWorker&",
                                             "ThreadPoolSingleThreadForegroundBlocking&",
                                             "ThreadPoolSingleThreadBackgroundBlocking&",
                                             "ThreadPoolService",
                                             "Compositor",
                                             "VizCompositorThread",
                                             "CompositorTileWorker&"};

void read_sort_index(const Message& descriptor, uint32_t field, std::string& attributes) {
  if (descriptor.has(field)) set_property(attributes, kSortIndex, descriptor.as_int32(field));
}

std::string_view role_name(std::span<const std::string_view> names, std::string_view chrome_role) {
  const uint64_t role = Message(chrome_role)[pftrace::ChromeRole::kType];
  return role < names.size() ? names[role] : std::string_view();
}

std::string_view name_in(const Message& descriptor) {
  for (const uint32_t field : {TrackDescriptor::kName, TrackDescriptor::kStaticName, TrackDescriptor::kAtraceName}) {
    if (!descriptor.bytes(field).empty()) return descriptor.bytes(field);
  }
  return {};
}

}  // namespace

Tracks::Tracks(Context& context)
    : first_track_(context.trace.catalog.track_limit()),
      catalog_(context.trace.catalog),
      threads_(context.trace.threads),
      lives_(context.trace),
      later_descriptors_(context.look_ahead(pftrace::TracePacket::kTrackDescriptor)),
      charge_(context.trace.budget, "tracks") {}

TrackEntry& Tracks::entry_of(uint64_t uuid) {
  const uint64_t hash = hash_pair(uuid, 0);
  const uint32_t found = by_uuid_.find(hash, [&](uint32_t index) { return entries_[index].uuid == uuid; });
  if (found != IndexTable::kAbsent) return entries_[found];
  by_uuid_.insert(hash, entries_.size());
  charge_.add(2 * sizeof(TrackEntry));
  return entries_[entries_.push({.uuid = uuid})];
}

const TrackEntry& Tracks::describe(std::string_view track_descriptor, int64_t time_ns) {
  const Message descriptor(track_descriptor);
  TrackEntry& entry = entry_of(descriptor[TrackDescriptor::kUuid]);
  if (descriptor.has(TrackDescriptor::kThread)) {
    claim_thread(entry, descriptor);
  } else if (descriptor.has(TrackDescriptor::kProcess)) {
    claim_process(entry, descriptor, time_ns);
  } else if (entry.track == TrackId::kNone) {
    entry.role = Role::kPlain;
    entry.parent_uuid = descriptor[TrackDescriptor::kParentUuid];
    if (const std::string_view name = name_in(descriptor); !name.empty()) entry.name = catalog_.intern(name);
    if (descriptor.has(TrackDescriptor::kCounter)) {
      describe_counter(entry, Message(descriptor.bytes(TrackDescriptor::kCounter)));
    }
  }
  return entry;
}

void Tracks::describe_counter(TrackEntry& entry, const Message& counter) {
  constexpr std::string_view kUnits[] = {"", "ns", "count", "bytes"};
  const uint64_t unit = counter[CounterDescriptor::kUnit];
  const uint64_t type = counter[CounterDescriptor::kType];
  entry.role = Role::kCounter;
  entry.unit = catalog_.intern(unit != 0 && unit < std::size(kUnits) ? kUnits[unit]
                                                                     : counter.bytes(CounterDescriptor::kUnitName));
  entry.multiplier = std::max<int64_t>(counter.as_int(CounterDescriptor::kMultiplier), 1);
  entry.is_incremental = counter[CounterDescriptor::kIsIncremental] != 0;
  entry.is_thread_time = type == CounterDescriptor::THREAD_TIME;
  if (entry.name != StringId::kNone) return;
  if (entry.is_thread_time) entry.name = catalog_.intern("thread_time");
  if (type == CounterDescriptor::INSTRUCTION_COUNT) entry.name = catalog_.intern("thread_instruction_count");
}

ProcessId Tracks::process(int64_t pid) {
  const auto later = later_processes_.find(pid);
  return later != later_processes_.end() ? later->second : threads_.process(pid);
}

TrackId Tracks::thread(int64_t pid, int64_t tid) {
  const auto process = later_processes_.find(pid);
  if (process == later_processes_.end()) return threads_.thread(pid, tid);
  TrackId& track = later_threads_[hash_pair(index_of(process->second), tid)];
  if (track == TrackId::kNone) track = catalog_.add(Track{.process = process->second, .tid = tid});
  return track;
}

// A second uuid for the same pid, under another name, is the next program to have that pid.
void Tracks::claim_process(TrackEntry& entry, const Message& descriptor, int64_t time_ns) {
  const Message details(descriptor.bytes(TrackDescriptor::kProcess));
  const int32_t pid = details.as_int32(ProcessDescriptor::kPid);
  if (entry.role != Role::kProcess) {
    TrackId track = threads_.process_track(pid);
    const std::string_view name = details.bytes(ProcessDescriptor::kName);
    const ProcessId earlier = process(pid);
    if (std::exchange(is_claimed_[track], 1) != 0 && !name.empty() && name != catalog_[earlier].name) {
      if (time_ns != kNoTime) catalog_.edit(earlier).end_ns = time_ns;
      later_processes_[pid] = catalog_.add(Process{.pid = pid, .start_ns = catalog_[earlier].end_ns});
    }
    if (later_processes_.contains(pid)) track = catalog_.add(Track{TrackKind::kProcess, process(pid)});
    entry = {.uuid = entry.uuid, .track = track, .role = Role::kProcess};
  }
  const ProcessId id = catalog_[entry.track].process;
  name_process(id, details);
  Process& named = catalog_.edit(id);
  read_sort_index(descriptor, TrackDescriptor::kSiblingOrderRank, named.attributes);
  if (named.name.empty()) named.name = repair_utf8(name_in(descriptor));
  if (named.name.empty()) named.name = role_name(kProcessRoles, descriptor.bytes(TrackDescriptor::kChromeProcess));
}

// A second uuid for the same numbers is another thread, which has reused them.
void Tracks::claim_thread(TrackEntry& entry, const Message& descriptor) {
  const Message details(descriptor.bytes(TrackDescriptor::kThread));
  if (entry.role != Role::kThread) {
    TrackId track = thread(details.as_int32(ThreadDescriptor::kPid), details.as_int(ThreadDescriptor::kTid));
    if (std::exchange(is_claimed_[track], 1) != 0) {
      track = catalog_.add(Track{.process = catalog_[track].process, .tid = catalog_[track].tid});
    }
    entry = {.uuid = entry.uuid, .track = track, .role = Role::kThread};
  }
  name_thread(entry.track, details.bytes(ThreadDescriptor::kName));
  read_sort_index(details, ThreadDescriptor::kLegacySortIndex, catalog_.edit(entry.track).attributes);
  read_sort_index(descriptor, TrackDescriptor::kSiblingOrderRank, catalog_.edit(entry.track).attributes);
  if (catalog_[entry.track].name.empty()) name_thread(entry.track, name_in(descriptor));
  if (catalog_[entry.track].name.empty()) {
    name_thread(entry.track, role_name(kThreadRoles, descriptor.bytes(TrackDescriptor::kChromeThread)));
  }
}

TrackId Tracks::describe_thread(const Message& thread) {
  const TrackId track = threads_.thread(thread.as_int32(ThreadDescriptor::kPid), thread.as_int(ThreadDescriptor::kTid));
  name_thread(track, thread.bytes(ThreadDescriptor::kName));
  return track;
}

void Tracks::describe_process(const Message& descriptor) {
  name_process(process(descriptor.as_int32(ProcessDescriptor::kPid)), descriptor);
}

void Tracks::name_process(ProcessId process, const Message& descriptor) {
  set_command_line(process, descriptor, ProcessDescriptor::kCommandLine);
  const std::string_view name = descriptor.bytes(ProcessDescriptor::kName);
  Process& entry = catalog_.edit(process);
  if (!name.empty()) entry.name = repair_utf8(name);
  std::string labels;
  descriptor.each(ProcessDescriptor::kLabels,
                  [&](const WireField& label) { labels.append(labels.empty() ? "" : ",").append(label.bytes); });
  if (!labels.empty()) set_property(entry.attributes, kProcessLabels, repair_utf8(labels));
  read_sort_index(descriptor, ProcessDescriptor::kLegacySortIndex, entry.attributes);
}

// The first word names the process.
void Tracks::set_command_line(ProcessId id, const Message& message, uint32_t field) {
  Process& process = catalog_.edit(id);
  bool is_first = true;
  message.each(field, [&](const WireField& part) {
    const std::string word = repair_utf8(until_nul(part.bytes));
    if (word.empty()) return;
    if (std::exchange(is_first, false)) {
      process.name = process.command_line = word;
    } else {
      process.command_line.append(" ").append(word);
    }
  });
}

void Tracks::add_process_tree(std::string_view bytes, bool is_ahead) {
  const Message tree(bytes);
  const auto listed = [this](int32_t pid) {
    const ProcessId later = lives_.later_process(pid);
    return later != ProcessId::kNone ? later : threads_.process(pid);
  };
  tree.each_message(pftrace::ProcessTree::kProcesses, [&](const Message& entry) {
    const int32_t pid = entry.as_int32(ProcessEntry::kPid);
    const int32_t parent = entry.as_int32(ProcessEntry::kParentPid);
    const ProcessId process = listed(pid);
    if (!is_ahead) lives_.confirm(process);
    set_command_line(process, entry, ProcessEntry::kCommandLine);
    if (entry.has(ProcessEntry::kUid)) uids_[process] = entry.as_int32(ProcessEntry::kUid);
    if (parent > 0 && parent != pid) catalog_.edit(process).parent = listed(parent);
    entry.each(ProcessEntry::kNamespacePids, [&](const WireField& field) {
      field.each_varint([&](uint64_t inner) { catalog_.edit(process).namespace_pid = static_cast<int32_t>(inner); });
    });
  });
  tree.each_message(pftrace::ProcessTree::kThreads, [&](const Message& entry) {
    const int32_t tid = entry.as_int32(ThreadEntry::kTid);
    const int32_t pid = entry.as_int32(ThreadEntry::kPid);
    TrackId thread = lives_.later_thread(tid);
    if (thread == TrackId::kNone) {
      thread = pid != 0 ? threads_.thread(pid, tid) : threads_.thread(tid);
      if (pid != 0 && !is_ahead) lives_.confirm(tid, listed(pid));
    }
    if (pid != 0 && (lives_.is_later(thread) || lives_.later_process(pid) != ProcessId::kNone))
      catalog_.edit(thread).process = listed(pid);
    name_thread(thread, entry.bytes(ThreadEntry::kName));
  });
}

TrackEntry& Tracks::find(uint64_t uuid) {
  TrackEntry& entry = entry_of(uuid);
  while (entry.role == Role::kUndescribed && entry.track == TrackId::kNone && uuid != 0) {
    if (!later_descriptors_.advance([&](std::string_view descriptor) { describe(descriptor); })) break;
  }
  return entry;
}

void Tracks::place(TrackEntry& entry, bool as_counter) {
  if (entry.uuid == 0 && !as_counter) {
    entry.track = threads_.global_track();
    return;
  }
  // The nearest thread or process above it is its owner, and the nearest name is its name.
  StringId name = entry.name;
  const TrackEntry* above = &entry;
  for (int i = 0; i < kMaxAncestors && above->parent_uuid != 0; ++i) {
    above = &find(above->parent_uuid);
    if (name == StringId::kNone) name = above->name;
  }
  const bool has_owner = above->role == Role::kThread || above->role == Role::kProcess;
  const TrackId owner = has_owner ? above->track : TrackId::kNone;
  const bool is_counter = entry.role == Role::kCounter || (entry.role == Role::kUndescribed && as_counter);

  // Chrome has such a track for each async operation: too many for the catalog.
  if (!is_counter && above->role != Role::kThread) {
    entry.name = name;
    entry.is_async = true;
    entry.track = has_owner ? owner : threads_.global_track();
    return;
  }
  if (is_counter) entry.role = Role::kCounter;
  entry.track = catalog_.add(Track{.kind = is_counter ? TrackKind::kCounter : TrackKind::kLane,
                                   .process = catalog_[owner].process,
                                   .tid = above->role == Role::kThread ? catalog_[owner].tid : std::nullopt,
                                   .name = std::string(catalog_[name]),
                                   .unit = std::string(catalog_[entry.unit])});
}

TrackId Tracks::named(const NamedTrack& track) {
  key_.clear();
  key_.put(track.kind);
  key_.put(track.process);
  key_.put(track.cpu.value_or(UINT32_MAX));
  key_.put_sized(track.series);
  key_.append(track.name);
  const StringIndex::Entry key = named_keys_.add(key_.view());
  if (key.is_new) {
    charge_.add(static_cast<int64_t>(key_.size()) + 32);
    named_tracks_.push_back(catalog_.add(Track{.kind = track.kind,
                                               .process = track.process,
                                               .name = repair_utf8(track.name),
                                               .series = std::string(track.series),
                                               .unit = std::string(track.unit),
                                               .cpu = track.cpu}));
  }
  return named_tracks_[key.index];
}

void Tracks::name_thread(TrackId thread, std::string_view name) {
  if (!name.empty() && catalog_[thread].name != name) catalog_.edit(thread).name = repair_utf8(name);
}

void Tracks::name_from_main_threads() {
  for (uint32_t index = first_track_; index < catalog_.track_limit(); ++index) {
    const Track& track = catalog_[static_cast<TrackId>(index)];
    if (track.kind != TrackKind::kThread || track.tid != catalog_[track.process].pid) continue;
    if (catalog_[track.process].name.empty()) catalog_.edit(track.process).name = track.name;
  }
}

}  // namespace traceconv::perfetto
