#include "readers/perfetto/format.h"

#include <algorithm>

#include "converter/analysis/kernel/syscall_names.h"
#include "converter/base/paged/number_map.h"
#include "converter/base/text/text.h"
#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"
#include "readers/perfetto/android.h"
#include "readers/perfetto/copy/copy.h"
#include "readers/perfetto/ftrace.h"
#include "readers/perfetto/gpu_counters.h"
#include "readers/perfetto/machines.h"
#include "readers/perfetto/packages.h"
#include "readers/perfetto/payload_names.h"
#include "readers/perfetto/polled_counters.h"
#include "readers/perfetto/profiles.h"
#include "readers/perfetto/track_events.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::TracePacket;

struct Packet {
  uint32_t sequence_id = 0;
  uint32_t machine_id = 0;
  uint64_t flags = 0;
  bool follows_loss = false;
  bool has_definitions = false;  // Interned data or defaults.
  std::optional<uint64_t> timestamp;
  std::optional<uint32_t> clock;
  uint32_t payload_number = 0;
  std::string_view payload;
};

// Packets that follow one another.
struct Run {
  uint64_t offset = 0;
  Buffer bytes;
  Outlines outlines;
};

// Reads the packets of one machine. The host's reader comes first, and reports the damage of the file.
class Reader {
 public:
  Reader(Input& input, TraceBuilder& trace, Machines& machines, uint32_t machine)
      : input_(input), trace_(trace), machines_(machines), context_(input, trace, machine) {}

  void read() {
    if (!is_host()) machines_.set_clocks(context_);
    read_runs();
    for (Sequence& sequence : sequences_) guarded([&] { profiles_.finish_heap_profile(sequence); });
    ftrace_.finish();
    stacks_.apply_symbols();
    context_.clocks.describe(trace_.catalog.info);
    track_events_.finish();
    gpu_counters_.finish();
    tracks_.name_from_main_threads();
    packages_.finish();
    if (is_host() && !sequences_.empty()) machines_.set_host_clock(context_.clocks.trace_clock());
  }

 private:
  bool is_host() const { return context_.machine == 0; }
  Losses& file_losses() { return is_host() ? trace_.losses : counted_before_; }

  template <typename Step>
  void guarded(Step step) {
    try {
      step();
    } catch (const MalformedMessage& error) {
      trace_.losses.add(kBadPacket, context_.place(), 1, error.cause);
    }
  }

  void read_runs();
  void read_run(const Run& run);
  void read_outlined(const Outline& outline, std::string_view rest);
  void read_framed(std::string_view framed, uint64_t offset);
  void parse(std::string_view bytes, Packet& packet);
  void parse_rare_field(const WireField& field, Packet& packet);
  void read_packet(std::string_view bytes);
  bool parse_if_own(std::string_view bytes, Packet& packet);
  Sequence& sequence_of(uint32_t id);
  void update_state(const Packet& packet, Sequence& sequence);
  void add_definitions(std::string_view packet, Sequence& sequence);
  void read_payload(const WireField& payload, int64_t time_ns, Sequence& sequence);
  void read_timed_payload(const WireField& payload, int64_t time_ns, Sequence& sequence);
  void set_thread(Sequence& sequence, TrackId thread, const Message& descriptor);
  void read_system_info(const Message& info);
  void read_chrome_events(const Message& events);
  void skip_payload(uint32_t number);

  Input& input_;
  TraceBuilder& trace_;
  Machines& machines_;
  Context context_;
  Losses counted_before_;
  UnpackedPackets unpacked_{file_losses()};
  Tracks tracks_{context_};
  Stacks stacks_{context_};
  TrackEvents track_events_{context_, tracks_, stacks_};
  Ftrace ftrace_{context_, tracks_};
  Profiles profiles_{context_, tracks_, stacks_};
  PolledCounters counters_{context_, tracks_};
  GpuCounters gpu_counters_{context_, tracks_};
  Android android_{context_, tracks_};
  Packages packages_{context_, tracks_};

  PagedArray<Sequence> sequences_;
  traceconv::NumberMap<uint32_t, uint32_t> sequence_indexes_;  // By id.
  Sequence* last_sequence_ = nullptr;
  MemoryCharge charge_{trace_.budget, "interned names and stacks"};
};

void Reader::read_runs() {
  std::vector<std::optional<Outliner>> outliners(trace_.pool.threads());
  const auto outline = [&outliners, wants_args = trace_.wants_args](Run& run) {
    std::optional<Outliner>& outliner = outliners[WorkerPool::thread_index()];
    if (!outliner) outliner.emplace(wants_args);
    outliner->outline(run.bytes.view(), run.outlines);
  };
  OrderedJobs<Run> jobs(
      trace_.pool, trace_.budget, outline, [this](const Run& run) { read_run(run); }, Pace::kAhead);
  PacketStream packets(input_, file_losses());
  for (std::string_view bytes; !(bytes = packets.next_run()).empty();) {
    if (bytes.size() > PacketStream::kMaxRunSize) {
      jobs.drain();
      read_framed(bytes, packets.place().offset);
      continue;
    }
    Run& run = jobs.next();
    run.offset = packets.place().offset;
    run.bytes.clear();
    run.bytes.append(bytes);
    jobs.submit();
  }
  jobs.drain();
}

void Reader::read_run(const Run& run) {
  if (is_host()) input_.set_progress(run.offset);
  const char* rest = run.outlines.rest.data();
  const char* const rest_end = rest + run.outlines.rest.size();
  const std::vector<Outline>& outlines = run.outlines.packets;
  for (size_t i = 0; i < outlines.size(); ++i) {
    constexpr size_t kAhead = 8;
    // Both come from another core.
    if (i + 4 * kAhead < outlines.size()) __builtin_prefetch(&outlines[i + 4 * kAhead]);
    __builtin_prefetch(rest + std::min<ptrdiff_t>(rest_end - rest, 512));
    if (i + kAhead < outlines.size() && outlines[i + kAhead].has(Outline::kHasTrack))
      tracks_.prefetch(outlines[i + kAhead].track_uuid);
    const Outline& outline = outlines[i];
    if (!outline.has(Outline::kIsEvent)) {
      read_framed(run.bytes.view().substr(outline.packet_start), run.offset + outline.packet_start);
      continue;
    }
    if (!is_host()) continue;  // A packet that names a machine has no outline.
    context_.packet_offset = run.offset + outline.packet_start;
    guarded([&] { read_outlined(outline, {rest, outline.rest_size}); });
    rest += outline.rest_size;
  }
}

// What read_packet() comes to for such a packet.
void Reader::read_outlined(const Outline& outline, std::string_view rest) {
  Sequence& sequence = sequence_of(outline.sequence_id);
  sequence.is_new = false;
  if (outline.has(Outline::kNeedsState) && !sequence.has_state) return context_.lose(kNoState);
  const uint32_t clock = outline.clock != 0 ? outline.clock : sequence.state.clock;
  const int64_t time_ns = outline.has(Outline::kHasTimestamp)
                              ? context_.clocks.resolve(clock, outline.timestamp, sequence.clocks)
                              : kNoTime;
  track_events_.read(outline, rest, time_ns, sequence);
}

// Reads the packet whose header starts `framed`, and any that are compressed inside it.
void Reader::read_framed(std::string_view framed, uint64_t offset) {
  context_.packet_offset = offset;
  std::string_view packet = WireReader(framed).next().bytes;
  do {
    guarded([&] { read_packet(packet); });
  } while (unpacked_.next(packet));
}

// Not inlined, so that its cursor stays in a register.
[[gnu::noinline]] void Reader::parse(std::string_view bytes, Packet& packet) {
  for (WireReader in(bytes); in.more();) {
    const uint64_t tag = in.varint();
    if (tag == varint_tag(TracePacket::kTimestamp)) {
      packet.timestamp = in.varint();
    } else if (tag == sized_tag(TracePacket::kTrackEvent) && packet.payload_number == 0) {
      packet.payload_number = TracePacket::kTrackEvent;
      packet.payload = in.sized();
    } else if (tag == varint_tag(TracePacket::kSequenceFlags)) {
      packet.flags |= in.varint();
    } else if (tag == varint_tag(TracePacket::kSequenceId)) {
      packet.sequence_id = static_cast<uint32_t>(in.varint());
    } else if (tag == varint_tag(TracePacket::kTrustedUid) || tag == varint_tag(TracePacket::kTrustedPid)) {
      in.varint();
    } else {
      parse_rare_field(in.field_of(tag), packet);
    }
  }
}

[[gnu::noinline]] void Reader::parse_rare_field(const WireField& field, Packet& packet) {
  switch (field.number) {
    case TracePacket::kClockId:
      packet.clock = static_cast<uint32_t>(field.value);
      return;
    case TracePacket::kMachineId:
      packet.machine_id = static_cast<uint32_t>(field.value);
      return;
    case TracePacket::kStateCleared:
      if (field.value != 0) packet.flags |= TracePacket::STATE_CLEARED;
      return;
    case TracePacket::kPreviousDropped:
      packet.follows_loss = field.value != 0;
      return;
    case TracePacket::kInternedData:
    case TracePacket::kDefaults:
      packet.has_definitions = true;
      return;
    case TracePacket::kTrustedPid:
    case TracePacket::kFirstOnSequence:
      return;
    default:
      if (field.type != WireType::kSized) {
        if (is_host()) context_.lose_numbered(kUnknownField, "TracePacket", field.number);
        return;
      }
      if (packet.payload_number != 0 && is_host()) skip_payload(packet.payload_number);
      packet.payload_number = field.number;
      packet.payload = field.bytes;
  }
}

// Compressed packets may hold any machine's, and symbols are for all.
bool Reader::parse_if_own(std::string_view bytes, Packet& packet) {
  try {
    parse(bytes, packet);
    if (packet.machine_id == context_.machine) return true;
    if (is_host()) machines_.meet(packet.machine_id, context_);
    const uint32_t payload = packet.payload_number;
    if (payload == TracePacket::kModuleSymbols) stacks_.add_symbols(packet.payload);
    if (payload == TracePacket::kZlibPackets || payload == TracePacket::kZstdPackets) {
      unpacked_.unpack(payload == TracePacket::kZlibPackets ? Codec::kZlib : Codec::kZstd, packet.payload,
                       context_.place());
    }
  } catch (const MalformedMessage&) {
    if (is_host()) throw;
  }
  return false;
}

void Reader::read_packet(std::string_view bytes) {
  Packet packet;
  if (!parse_if_own(bytes, packet)) return;
  Sequence& sequence = sequence_of(packet.sequence_id);
  update_state(packet, sequence);
  if ((packet.flags & TracePacket::NEEDS_STATE) != 0 && !sequence.has_state) return context_.lose(kNoState);
  if (packet.has_definitions) add_definitions(bytes, sequence);

  // Any packet with a time moves an incremental clock on, but the time of a snapshot is of no use.
  int64_t time_ns = kNoTime;
  if (packet.timestamp && packet.payload_number != TracePacket::kClockSnapshot) {
    const uint32_t clock = packet.clock.value_or(sequence.state.clock);
    time_ns = context_.clocks.resolve(clock, *packet.timestamp, sequence.clocks);
  }
  if (packet.payload_number == TracePacket::kTrackEvent) {
    track_events_.read(packet.payload, time_ns, sequence);
    if (!packet.has_definitions) return;
  } else {
    read_payload({.number = packet.payload_number, .bytes = packet.payload}, time_ns, sequence);
  }
  const size_t memory = sequence.memory();
  charge_.add(static_cast<int64_t>(memory - std::exchange(sequence.charged, memory)));
}

Sequence& Reader::sequence_of(uint32_t id) {
  if (last_sequence_ != nullptr && last_sequence_->id == id) return *last_sequence_;
  const uint32_t index = sequence_indexes_.find_or_add(id, sequences_.size());
  if (index == sequences_.size()) sequences_.push_back({}).id = id;
  return *(last_sequence_ = &sequences_[index]);
}

void Reader::update_state(const Packet& packet, Sequence& sequence) {
  // The service sets the flag on the first packet of every sequence.
  const bool is_first = std::exchange(sequence.is_new, false);
  if (packet.follows_loss) {
    if (!is_first) context_.lose(kRecorderLost, "runs of packets");
    sequence.has_state = false;
    sequence.time_us.reset();
  }
  if ((packet.flags & TracePacket::STATE_CLEARED) != 0) {
    guarded([&] { profiles_.finish_heap_profile(sequence); });
    sequence.state = {};
    sequence.has_state = true;
  }
}

void Reader::add_definitions(std::string_view packet, Sequence& sequence) {
  for (WireReader in(packet); in.more();) {
    const WireField field = in.next();
    if (field.number == TracePacket::kInternedData) sequence.state.interned.add_all(field.bytes);
    if (field.number == TracePacket::kDefaults) sequence.state.set_defaults(field.bytes);
  }
}

void Reader::read_payload(const WireField& payload, int64_t time_ns, Sequence& sequence) {
  switch (payload.number) {
    case TracePacket::kZlibPackets:
      return unpacked_.unpack(Codec::kZlib, payload.bytes, context_.place());
    case TracePacket::kZstdPackets:
      return unpacked_.unpack(Codec::kZstd, payload.bytes, context_.place());
    case TracePacket::kClockSnapshot:
      return context_.clocks.add_snapshot(payload.bytes, sequence.clocks);
    case TracePacket::kTrackDescriptor:
      if (const TrackEntry& entry = tracks_.describe(payload.bytes, time_ns); entry.role == TrackEntry::Role::kThread) {
        set_thread(sequence, entry.track, Message(Message(payload.bytes).bytes(pftrace::TrackDescriptor::kThread)));
      }
      return;
    case TracePacket::kThreadDescriptor:
      return set_thread(sequence, tracks_.describe_thread(Message(payload.bytes)), Message(payload.bytes));
    case TracePacket::kProcessDescriptor:
      return tracks_.describe_process(Message(payload.bytes));
    case TracePacket::kProcessTree:
      return tracks_.add_process_tree(payload.bytes);
    case TracePacket::kFtraceEvents:
      return ftrace_.read_bundle(payload.bytes, sequence);
    case TracePacket::kStreamingProfile:
      return profiles_.read_streaming_profile(payload.bytes, time_ns, sequence);
    case TracePacket::kHeapProfile:
      return profiles_.read_heap_profile(payload.bytes, sequence);
    case TracePacket::kModuleSymbols:
      return stacks_.add_symbols(payload.bytes);
    case TracePacket::kSystemInfo:
      return read_system_info(Message(payload.bytes));
    case TracePacket::kChromeEvents:
      return read_chrome_events(Message(payload.bytes));
    case TracePacket::kPowerRails:
      return android_.read_power_rails(payload.bytes, time_ns);
    case TracePacket::kAndroidLog:
      return android_.read_log(payload.bytes, sequence);
    case TracePacket::kPackageList:
      return packages_.read_list(payload.bytes);
    case TracePacket::kGpuCounters:
      return gpu_counters_.read(payload.bytes, time_ns, sequence);
    case TracePacket::kFrameTimeline:
    case TracePacket::kBattery:
    case TracePacket::kPerfSample:
    case TracePacket::kSysStats:
    case TracePacket::kProcessStats:
      return time_ns != kNoTime ? read_timed_payload(payload, time_ns, sequence) : context_.lose(kNoClock);
    case TracePacket::kExtensionDescriptor:  // TypedArgs fetches these when it needs them.
    case TracePacket::kClockSync:            // And Machines these.
    case 0:
      return;
    default:
      return skip_payload(payload.number);
  }
}

void Reader::read_timed_payload(const WireField& payload, int64_t time_ns, Sequence& sequence) {
  if (payload.number == TracePacket::kSysStats) return counters_.read_system(payload.bytes, time_ns);
  if (payload.number == TracePacket::kProcessStats) return counters_.read_processes(payload.bytes, time_ns);
  if (payload.number == TracePacket::kFrameTimeline) return android_.read_frame(payload.bytes, time_ns);
  if (payload.number == TracePacket::kBattery) return android_.read_battery(payload.bytes, time_ns);
  profiles_.read_perf_sample(payload.bytes, time_ns, sequence);
}

void Reader::set_thread(Sequence& sequence, TrackId thread, const Message& descriptor) {
  using pftrace::ThreadDescriptor;
  sequence.thread = thread;
  if (!descriptor.has(ThreadDescriptor::kReferenceTimeUs)) return;
  sequence.time_us = descriptor.as_int(ThreadDescriptor::kReferenceTimeUs);
  sequence.thread_time_us = descriptor.as_int(ThreadDescriptor::kReferenceThreadTimeUs);
}

void Reader::read_system_info(const Message& info) {
  using pftrace::SystemInfo;
  if (info[SystemInfo::kPageSize] != 0) counters_.set_page_size(static_cast<uint32_t>(info[SystemInfo::kPageSize]));
  uint32_t& cpu_count = trace_.catalog.info.cpu_count;
  cpu_count =
      std::clamp<uint64_t>(info[SystemInfo::kCpuCount], cpu_count, std::max<uint32_t>(cpu_count, Event::kNoCpu));
  const std::string machine = repair_utf8(Message(info.bytes(SystemInfo::kKernel)).bytes(pftrace::Kernel::kMachine));
  if (machine.empty()) return;
  std::string& attributes = trace_.catalog.info.attributes;
  const std::optional<Value> other = find_property(attributes, kArchitecture);
  set_property(attributes, kArchitecture, other && other->bytes != machine ? "several" : machine);
}

void Reader::read_chrome_events(const Message& events) {
  using pftrace::ChromeEvents;
  events.each_message(ChromeEvents::kMetadata, [&](const Message& entry) { track_events_.read_metadata(entry); });
  events.each(ChromeEvents::kOldEvents, [&](const WireField&) { context_.lose(kUnknownEvent, "chrome trace event"); });
  if (events.has(ChromeEvents::kFtraceText)) context_.lose(kUnknownPayload, "legacy_ftrace_output");
  if (events.has(ChromeEvents::kJsonText)) context_.lose(kUnknownPayload, "legacy_json_trace");
}

void Reader::skip_payload(uint32_t number) {
  const PayloadName* known = std::ranges::find(kPayloadNames, number, &PayloadName::number);
  if (known == std::end(kPayloadNames)) return context_.lose_numbered(kUnknownPayload, "payload", number);
  context_.lose(known->is_bookkeeping ? kBookkeeping : kUnknownPayload, known->name);
}

// There is no magic, and text may start with the same byte, so it goes by how many packets decode.
Match sniff(const Input& input, const FormatOptions&) {
  constexpr size_t kEnough = 4;
  const std::string_view head = input.head();
  const PacketRun run = count_packets(head, kEnough);
  const bool is_text =
      std::ranges::all_of(head.substr(0, 256), [](uint8_t c) { return c >= ' ' || (c >= '\t' && c <= '\r'); });
  if (is_text) return run.packets >= kEnough ? Match::kMaybe : Match::kNo;
  if (run.packets == kEnough || (run.packets > 0 && run.at_end)) return Match::kLikely;
  return run.is_cut ? Match::kMaybe : Match::kNo;
}

}  // namespace

ReaderFormat reader_format() {
  return {.name = "perfetto",
          .summary = "Perfetto protobuf traces from Android, Chrome and the Perfetto SDK",
          .flags = {{"reencode", "",
                     "for Perfetto output, decode the events and write them anew; packets are copied otherwise"}},
          .sniff = sniff,
          .read =
              [](Input& input, TraceBuilder& trace) {
                input.make_seekable();  // For Lookahead.
                Machines machines(trace);
                machines.read_each([&](TraceBuilder& own, uint32_t id) { Reader(input, own, machines, id).read(); });
              },
          .copy = open_copy};
}

}  // namespace traceconv::perfetto
