#include "readers/perfetto/copy/survey.h"

#include <algorithm>
#include <bitset>

#include "readers/common/linux/tracepoint.h"
#include "readers/perfetto/ftrace_kinds.h"
#include "readers/perfetto/losses.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto::cut {
namespace {

using pftrace::FtraceEvent;
using pftrace::TracePacket;
using pftrace::TrackDescriptor;
using pftrace::TrackEvent;

constexpr uint32_t kCountedKindLimit = 1024;
constexpr size_t kMaxSamples = 1 << 18;
constexpr uint64_t kMaxRestInMemory = 4 << 20;

const std::bitset<kCountedKindLimit> kCountedKinds = [] {
  std::bitset<kCountedKindLimit> kinds;
  for (uint32_t kind = 0; kind < kCountedKindLimit; ++kind) kinds[kind] = find_ftrace_kind(kind) != nullptr;
  return kinds;
}();

class BlockSource final : public ByteSource {
 public:
  explicit BlockSource(const BlockStore& blocks) : blocks_(blocks) {}

  size_t read(char* to, size_t size) override {
    while (rest_.empty() && next_ < blocks_.size()) rest_ = blocks_.get(next_++, scratch_);
    size = rest_.copy(to, size);
    rest_.remove_prefix(size);
    return size;
  }

 private:
  const BlockStore& blocks_;
  size_t next_ = 0;
  Buffer scratch_;
  std::string_view rest_;
};

// What the reader skips is copied all the same, so of its losses only damage and the recorder's count.
void let_read(Input& input, TraceBuilder& trace) {
  Losses own;
  own.take(trace.losses);
  const std::vector<Loss> known = own.list();
  trace.wants_args = false;
  trace.read_embedded("perfetto", input);
  trace.flush();
  for (Loss& loss : trace.losses.list()) {
    loss.first_offset.reset();  // It may not be the input's.
    if (loss.severity == Severity::kDamage && std::ranges::count(known, loss.id, &Loss::id) == 0) own.add(loss);
    if (loss.id != kRecorderLost.id) continue;
    for (const auto& [name, count] : loss.by_name) {
      if (!name.starts_with("runs of ")) own.add_named(kRecorderLost, name, count);
    }
  }
  trace.losses.clear();
  trace.losses.take(own);
}

}  // namespace

bool is_counted_by_survey(const Packet& packet, const Item& item) {
  if (packet.payload_number == TracePacket::kFtraceEvents)
    return item.kind < kCountedKindLimit && kCountedKinds[item.kind];
  if (packet.payload_number != TracePacket::kTrackEvent) return false;
  if (packet.phase == 0) return item.kind >= TrackEvent::BEGIN && item.kind <= TrackEvent::STATE;
  return std::string_view("BEXiIRbenSTpFstf").find(packet.phase) != std::string_view::npos;
}

void Threads::add(const Claim& claim) {
  const auto [known, is_new] = claims_.try_emplace(claim.tid, claim);
  if (is_new || (known->second.other == claim.other && known->second.is_creator == claim.is_creator)) return;
  disputed.push_back(known->second.is_creator ? std::exchange(known.value(), claim) : claim);
}

int32_t Threads::pid_of(int32_t tid) const {
  constexpr int kMaxCreators = 256;
  for (int i = 0; i < kMaxCreators; ++i) {
    const auto claim = claims_.find(tid);
    if (claim == claims_.end()) break;
    if (!claim->second.is_creator) return claim->second.other;
    tid = claim->second.other;
  }
  const auto hint = hints_.find(tid);
  return hint != hints_.end() ? hint->second : tid;
}

Survey::Survey(Walked& trace, bool cuts, bool chooses)
    : trace_(trace),
      cuts_(cuts),
      chooses_(chooses),
      rest_(trace.workspace.options.temp_dir),
      by_kind_(kCountedKindLimit),
      charge_(trace.workspace.budget, "threads and tracks") {
  Walker walker(trace);
  walker.keeps_stateless = !cuts && !chooses;
  Part rest(rest_, false, walker, nullptr, nullptr);
  walker.survey(chooses ? Detail::kAll : Detail::kTimes,
                [&](Packet& packet, SequenceState& sequence) { visit(packet, sequence, rest); });
  rest.flush();
  has_compressed_packets = walker.found_compressed;
  can_be_cut &= !walker.found_two_incremental_clocks && std::ranges::none_of(doubles_, [&](const auto& counter) {
    return incremental.contains(counter.first);
  });
  if (cuts || chooses) trace.workspace.losses.add(kNoClock, without_time_);
}

void Survey::visit(Packet& packet, SequenceState& sequence, Part& rest) {
  has_several_machines |= packet.has_machine;
  if (packet.needs_state && !sequence.has_state) return;
  if (packet.kind->form == PayloadKind::Form::kUnknown) {
    ++unknown_payloads[packet.payload_number];
    has_events = true;
  } else if (packet.kind->form != PayloadKind::Form::kDefinition) {
    add_items(packet);
    if (packet.payload_number == TracePacket::kFtraceEvents) learn_threads(packet);
    if (!uncounted_.empty() || packet.defines) rest.add_items(packet, sequence, uncounted_);
    return;
  }
  if (packet.payload_number == TracePacket::kProcessTree) learn_process_tree(Message(packet.payload));
  const bool is_needed = packet.payload_number == TracePacket::kTrackDescriptor ? learn_track(Message(packet.payload))
                                                                                : packet.payload_number != 0;
  if (is_needed) rest.add_definition(packet, sequence, packet.payload);
  charge_.set(threads.memory() + 48 * (incremental.size() + parents.size() + tracks.size() + uids.size()));
}

void Survey::add_items(const Packet& packet) {
  constexpr size_t kCompactSize = 8;
  const bool is_bundle = packet.payload_number == TracePacket::kFtraceEvents;
  uncounted_.clear();
  for (const Item& item : packet.items) {
    if (item.time_ns == kNoTime) {
      ++without_time_;
      continue;
    }
    has_events = true;
    unsampled_bytes_ += packet.items.size() == 1 ? packet.bytes.size() : std::max(item.bytes.size(), kCompactSize);
    if (unsampled_bytes_ >= sample_bytes) sample(item.time_ns);
    if (!is_counted_by_survey(packet, item)) {
      uncounted_.push_back(&item);
      continue;
    }
    ++counted;
    ++(is_bundle ? by_kind_[item.kind] : track_events_);
    first_ns = std::min(first_ns, item.time_ns);
    last_ns = std::max(last_ns, item.role == Role::kComplete ? saturating_add(item.time_ns, item.value) : item.time_ns);
    if (is_bundle && item.kind == FtraceEvent::kSchedSwitch) last_switch_ns = std::max(last_switch_ns, item.time_ns);
    if (!is_bundle && item.kind == TrackEvent::COUNTER && !packet.has_values) doubles_[packet.track] = true;
  }
}

void Survey::sample(int64_t time_ns) {
  for (; unsampled_bytes_ >= sample_bytes; unsampled_bytes_ -= std::min(unsampled_bytes_, sample_bytes)) {
    sampled_ns.push_back(time_ns);
    if (sampled_ns.size() < kMaxSamples) continue;
    for (size_t i = 0; i < kMaxSamples / 2; ++i) sampled_ns[i] = sampled_ns[2 * i];
    sampled_ns.resize(kMaxSamples / 2);
    sample_bytes *= 2;
  }
}

void Survey::learn_threads(const Packet& packet) {
  constexpr int64_t kCloneThread = 0x10000;
  for (const Item& item : packet.items) {
    if (item.is_compact && !chooses_) break;
    const auto tid = static_cast<int32_t>(item.key);
    if (item.kind == FtraceEvent::kNewTask) {
      const bool is_thread = (item.value & kCloneThread) != 0;
      threads.add({tid, is_thread ? item.tid : tid, is_thread});
      threads.created[tid] = true;
    } else if (item.kind == FtraceEvent::kPrint && item.value != 0) {
      threads.add_hint(item.tid, static_cast<int32_t>(item.value));
    } else if (item.role == Role::kSwitch && !item.name.empty()) {
      threads.names[tid] = item.name.substr(0, 64);
    }
  }
}

void Survey::learn_process_tree(const Message& tree) {
  using pftrace::ProcessEntry;
  using pftrace::ThreadEntry;
  tree.each_message(pftrace::ProcessTree::kProcesses, [&](const Message& process) {
    const int32_t pid = process.as_int32(ProcessEntry::kPid);
    threads.add({pid, pid, false});
    if (chooses_ && process.has(ProcessEntry::kUid)) uids.emplace_back(pid, process[ProcessEntry::kUid]);
  });
  tree.each_message(pftrace::ProcessTree::kThreads, [&](const Message& thread) {
    if (thread[ThreadEntry::kPid] != 0)
      threads.add({thread.as_int32(ThreadEntry::kTid), thread.as_int32(ThreadEntry::kPid), false});
  });
}

// Returns whether it is that of a thread or a process.
bool Survey::learn_track(const Message& descriptor) {
  const uint64_t uuid = descriptor[TrackDescriptor::kUuid];
  TrackPlace place{descriptor[TrackDescriptor::kParentUuid]};
  if (place.parent != 0 && cuts_) parents[place.parent] = true;
  if (Message(descriptor.bytes(TrackDescriptor::kCounter))[pftrace::CounterDescriptor::kIsIncremental] != 0)
    incremental[uuid] = true;
  for (const uint32_t owner : {TrackDescriptor::kProcess, TrackDescriptor::kThread}) {
    if (descriptor.has(owner)) place.pid = Message(descriptor.bytes(owner)).as_int32(pftrace::ThreadDescriptor::kPid);
  }
  if (chooses_) tracks[uuid] = place;
  return place.pid != Item::kNobody;
}

std::unique_ptr<Input> Survey::open_rest() const {
  if (rest_.size <= kMaxRestInMemory) {
    std::string bytes;
    Buffer scratch;
    for (size_t i = 0; i < rest_.blocks.size(); ++i) bytes += rest_.blocks.get(i, scratch);
    return Input::from_bytes(trace_.input.name(), std::move(bytes));
  }
  return Input::from_source(trace_.input.name(), std::make_unique<BlockSource>(rest_.blocks),
                            trace_.workspace.options.temp_dir);
}

void Survey::count(TraceBuilder& trace) {
  if (has_several_machines) {  // Only the reader relates their clocks.
    first_ns = kInt64Max;
    last_ns = kInt64Min;
    return let_read(trace_.input, trace);
  }
  trace.count("track_event", track_events_);
  for (uint32_t number = 0; number < kCountedKindLimit; ++number) {
    if (by_kind_[number] == 0) continue;
    const FtraceKind& kind = *find_ftrace_kind(number);
    trace.count(tracepoint_type(kind.system, kind.name).source_name, by_kind_[number]);
  }
  let_read(*open_rest(), trace);
}

}  // namespace traceconv::perfetto::cut
