#include "readers/perfetto/copy/choice.h"

#include "converter/base/os/file.h"
#include "converter/base/proto/proto_writer.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto::cut {
namespace {

using pftrace::Annotation;
using pftrace::TracePacket;
using pftrace::TrackEvent;
using Tables = pftrace::InternedData;

constexpr uint64_t kUidsOfOneUser = 100'000;

// Kinds of messages. Below these, a kind is the field number of a table of interned data.
enum : uint32_t { kInEvent = 1000, kInAnnotation, kInTask, kInLegacy, kInLog, kInPerfSample, kInProfile };

// Which fields hold iids, or messages that do.
constexpr struct Use {
  uint32_t kind, field, leads_to;
} kUses[] = {
    {kInEvent, TrackEvent::kCategoryIids, Tables::kCategories},
    {kInEvent, TrackEvent::kNameIid, Tables::kEventNames},
    {kInEvent, TrackEvent::kSourceLocationIid, Tables::kSourceLocations},
    {kInEvent, TrackEvent::kCallstackIid, Tables::kCallstacks},
    {kInEvent, TrackEvent::kAnnotations, kInAnnotation},
    {kInEvent, TrackEvent::kTask, kInTask},
    {kInEvent, TrackEvent::kLegacy, kInLegacy},
    {kInEvent, TrackEvent::kLogMessage, kInLog},
    {kInAnnotation, Annotation::kNameIid, Tables::kAnnotationNames},
    {kInAnnotation, Annotation::kProtoTypeIid, Tables::kAnnotationTypes},
    {kInAnnotation, Annotation::kStringIid, Tables::kAnnotationStrings},
    {kInAnnotation, Annotation::kEntries, kInAnnotation},
    {kInAnnotation, Annotation::kItems, kInAnnotation},
    {kInTask, pftrace::TaskExecution::kPostedFromIid, Tables::kSourceLocations},
    {kInLegacy, pftrace::LegacyEvent::kNameIid, Tables::kEventNames},
    {kInLog, pftrace::LogMessage::kSourceLocationIid, Tables::kSourceLocations},
    {kInLog, pftrace::LogMessage::kBodyIid, Tables::kLogBodies},
    {kInPerfSample, pftrace::PerfSample::kCallstackIid, Tables::kCallstacks},
    {kInProfile, pftrace::StreamingProfile::kCallstackIids, Tables::kCallstacks},
    {Tables::kCallstacks, pftrace::Callstack::kFrameIids, Tables::kFrames},
    {Tables::kFrames, pftrace::Frame::kFunctionIid, Tables::kFunctionNames},
    {Tables::kFrames, pftrace::Frame::kMappingIid, Tables::kMappings},
    {Tables::kFrames, pftrace::Frame::kSourcePathIid, Tables::kSourcePaths},
    {Tables::kMappings, pftrace::Mapping::kBuildIdIid, Tables::kBuildIds},
    {Tables::kMappings, pftrace::Mapping::kPathIids, Tables::kMappingPaths},
};

uint64_t key_of_entry(const SequenceState& sequence, uint32_t table, uint64_t iid) {
  return hash_pair(hash_pair(sequence.generation, table), iid);
}

bool is_binder(const Item& item) { return item.role >= Role::kCall || item.kind == kBinderBufferKind; }

}  // namespace

Choice::Choice(Walked& trace, const Survey& survey, const CopyRequest& request)
    : survey_(survey), request_(request), charge_(trace.workspace.budget, "names and calls of the chosen processes") {
  const Catalog& catalog = trace.workspace.catalog;
  for (uint32_t i = 1; i < catalog.process_limit(); ++i) {
    const Process& process = catalog[ProcessId{i}];
    if (process.name.empty()) continue;
    const bool is_chosen = request.keeps_process(process.pid, process.name);
    is_ambiguous_ |= chosen_.try_emplace(process.pid, is_chosen).first->second != is_chosen;
  }
  for (const Threads::Claim& claim : survey.threads.disputed)
    is_ambiguous_ |= keeps_process(survey.threads.pid_of(claim)) != keeps_process(survey.threads.pid_of(claim.tid));
  for (const auto& [pid, uid] : survey.uids) {
    if (keeps_process(pid)) app_ids_[uid % kUidsOfOneUser] = true;
  }
  if (is_ambiguous_) return;
  Walker(trace).walk([](size_t) { return Detail::kAll; },
                     [this](Packet& packet, SequenceState& sequence) { visit(packet, sequence); });
  is_possible_ &= !is_ambiguous_;
}

bool Choice::keeps_process(int32_t pid) const {
  if (pid == Item::kNobody) return false;
  if (const auto known = chosen_.find(pid); known != chosen_.end()) return known->second;
  const auto name = survey_.threads.names.find(pid);
  return chosen_[pid] = request_.keeps_process(pid, name != survey_.threads.names.end() ? name->second : "");
}

int32_t Choice::pid_of_track(uint64_t uuid) const {
  constexpr int kMaxDepth = 64;
  for (int i = 0; i < kMaxDepth && uuid != 0; ++i) {
    const auto track = survey_.tracks.find(uuid);
    if (track == survey_.tracks.end()) break;
    if (track->second.pid != Item::kNobody) return track->second.pid;
    uuid = track->second.parent;
  }
  return Item::kNobody;
}

int32_t Choice::pid_of(const Packet& packet, const Item& item) const {
  if (item.pid != Item::kNobody) return item.pid;
  if (packet.payload_number == TracePacket::kTrackEvent) return pid_of_track(packet.track);
  const int32_t tid = item.role == Role::kSwitch ? static_cast<int32_t>(item.key) : item.tid;
  return tid != Item::kNobody ? survey_.threads.pid_of(tid) : Item::kNobody;
}

bool Choice::keeps(const Packet& packet, const Item& item) const {
  if (packet.payload_number == TracePacket::kFtraceEvents) {
    if (is_scheduling(item.kind)) return true;
    if (is_binder(item)) return transactions_.contains(item.key);
  }
  if (packet.payload_number == TracePacket::kFrameTimeline) return frames_.contains(item.key);
  return packet.kind->is_system_wide || keeps_process(pid_of(packet, item));
}

void Choice::visit(const Packet& packet, SequenceState& sequence) {
  if (packet.kind->form == PayloadKind::Form::kUnknown) users_[sequence.generation] |= kOthers;
  if (packet.items.empty()) return;
  uint8_t users = 0;
  for (const Item& item : packet.items) {
    const int32_t pid = pid_of(packet, item);
    const bool is_chosen = keeps_process(pid);
    is_possible_ |= is_chosen;
    users |= is_chosen || packet.kind->is_system_wide ? kChosen : kOthers;
    if (item.role >= Role::kCall && item.role != Role::kReceipt) visit_binder(item);
    if (is_chosen && packet.payload_number == TracePacket::kFrameTimeline) frames_[item.key] = true;
  }
  users_[sequence.generation] |= users;
  // Its dumps share the tables that are inside its packets.
  is_ambiguous_ |= packet.payload_number == TracePacket::kHeapProfile && (users & kOthers) != 0;
  if (users != kChosen) return;
  if (packet.payload_number == TracePacket::kTrackEvent) note_uses(kInEvent, packet.payload, sequence, 0);
  if (packet.payload_number == TracePacket::kPerfSample) note_uses(kInPerfSample, packet.payload, sequence, 0);
  if (packet.payload_number == TracePacket::kStreamingProfile) note_uses(kInProfile, packet.payload, sequence, 0);
  has_heap_profile_ |= packet.payload_number == TracePacket::kHeapProfile;
  charge_.set(32 * (used_.size() + users_.size() + frames_.size() + transactions_.size() + chosen_.size()));
}

void Choice::visit_binder(const Item& item) {
  const int32_t from = survey_.threads.pid_of(item.tid);
  const auto to = static_cast<int32_t>(item.value);
  if (!keeps_process(from) && !keeps_process(to)) return;
  transactions_[item.key] = true;
  peers_[from] = true;
  peers_[to] = true;
}

void Choice::note_uses(uint32_t kind, std::string_view message, SequenceState& sequence, int depth) {
  constexpr int kMaxDepth = 200;
  if (depth == kMaxDepth) throw MalformedMessage("args are nested more than 200 deep");
  if (kind == Tables::kMappingPaths)
    used_[hash_bytes(base_name(Message(message).bytes(pftrace::InternedText::kText)))] = true;
  for (WireReader in(message); in.more();) {
    const WireField field = in.next();
    const Use* use =
        std::ranges::find_if(kUses, [&](const Use& u) { return u.kind == kind && u.field == field.number; });
    if (use == std::end(kUses)) continue;
    if (use->leads_to >= kInEvent) {
      note_uses(use->leads_to, field.bytes, sequence, depth + 1);
      continue;
    }
    field.each_varint([&](uint64_t iid) {
      if (used_.try_emplace(key_of_entry(sequence, use->leads_to, iid), true).second)
        note_uses(use->leads_to, sequence.interned(use->leads_to, iid), sequence, depth + 1);
    });
  }
}

bool Choice::owns(const SequenceState& sequence) const {
  const auto users = users_.find(sequence.generation);
  return users != users_.end() && users->second == kChosen;
}

void Choice::trim_state(std::string_view packet, const SequenceState& sequence, Buffer& to) const {
  each_raw_field(packet, [&](const WireField& field, std::string_view whole) {
    if (field.number != TracePacket::kInternedData) return to.append(whole);
    ProtoWriter(to).message(field.number, [&] {
      each_raw_field(field.bytes, [&](const WireField& entry, std::string_view raw) {
        if (entry.number == Tables::kKernelSymbols ||
            used_.contains(key_of_entry(sequence, entry.number, Message(entry.bytes)[1]))) {
          to.append(raw);
        }
      });
    });
  });
}

// Other processes keep their numbers. Those at the other end of a binder call also keep the first word of their name.
void Choice::trim_process_tree(std::string_view tree, Buffer& to) const {
  using pftrace::ProcessEntry;
  using pftrace::ThreadEntry;
  ProtoWriter out(to);
  each_raw_field(tree, [&](const WireField& field, std::string_view raw) {
    const Message entry(field.bytes);
    const bool is_process = field.number == pftrace::ProcessTree::kProcesses;
    if (!is_process && field.number != pftrace::ProcessTree::kThreads) return;
    const int32_t pid = entry.as_int32(is_process ? ProcessEntry::kPid : ThreadEntry::kPid);
    if (keeps_process(pid)) return to.append(raw);
    out.message(field.number, [&] {
      if (!is_process) {
        out.number(ThreadEntry::kTid, entry[ThreadEntry::kTid]);
        return out.number(ThreadEntry::kPid, pid);
      }
      out.number(ProcessEntry::kPid, pid);
      out.number(ProcessEntry::kParentPid, entry[ProcessEntry::kParentPid]);
      bool is_named = !peers_.contains(pid);
      entry.each(ProcessEntry::kCommandLine, [&](const WireField& word) {
        if (!std::exchange(is_named, true))
          out.bytes(word.number, word.bytes.substr(0, word.bytes.find_first_of(std::string_view(" \0", 2))));
      });
    });
  });
}

std::optional<std::string_view> Choice::trim(const Packet& packet, Buffer& scratch) const {
  const auto whole_if = [&](bool is_kept) { return is_kept ? std::optional(packet.payload) : std::nullopt; };
  scratch.clear();
  switch (packet.payload_number) {
    case TracePacket::kTrackDescriptor:
      return whole_if(keeps_process(pid_of_track(Message(packet.payload)[pftrace::TrackDescriptor::kUuid])));
    case TracePacket::kThreadDescriptor:
    case TracePacket::kProcessDescriptor:
      return whole_if(keeps_process(Message(packet.payload).as_int32(pftrace::ProcessDescriptor::kPid)));
    case TracePacket::kModuleSymbols:
      return whole_if(
          has_heap_profile_ ||
          used_.contains(hash_bytes(base_name(Message(packet.payload).bytes(pftrace::ModuleSymbols::kPath)))));
    case TracePacket::kProcessTree:
      trim_process_tree(packet.payload, scratch);
      return scratch.view();
    case TracePacket::kPackageList:
      each_field(packet.payload, pftrace::PackageList::kPackages, [&](const WireField& package) {
        if (app_ids_.contains(Message(package.bytes)[pftrace::Package::kUid] % kUidsOfOneUser))
          ProtoWriter(scratch).bytes(pftrace::PackageList::kPackages, package.bytes);
      });
      return scratch.view();
    default:
      return whole_if(packet.kind->is_system_wide);
  }
}

}  // namespace traceconv::perfetto::cut
