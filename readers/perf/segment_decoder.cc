#include "readers/perf/segment_decoder.h"

#include "converter/base/append_default.h"
#include "readers/perf/loss_kinds.h"

namespace traceconv::perf {
namespace {

// Holds the largest record, and is still in the CPU's cache when it is decoded.
constexpr uint64_t kReadStep = 64 << 10;

// Chunk::add, for a row that is still in registers, has neither name nor attributes, and is within the limits.
[[gnu::always_inline]] inline void append_row(const Event& row, const EventData& data, Chunk& to) {
  const size_t size = data.stack.size_bytes() + data.fields.size();
  char* at = to.allocate(size);
  store_bytes(data.stack.size() == 1 ? store(at, data.stack[0]) : store_bytes(at, bytes_of(data.stack)), data.fields);
  Event& event = append_default(to.events);
  event.time_ns = row.time_ns;
  event.value = row.value;
  event.type = row.type;
  event.track = row.track;
  event.cpu = row.cpu;
  event.kind = row.kind;
  event.flags = row.flags;
  event.depth = static_cast<uint16_t>(data.stack.size());
  event.fields_size = static_cast<uint32_t>(data.fields.size());
  event.data_size = static_cast<uint32_t>(size);
  event.data = at;
}

}  // namespace

SegmentDecoder::SegmentDecoder(const DecodeContext& context, RecentFrames& recent_frames)
    : recording_(context.recording),
      survey_(context.survey),
      machine_(context.machine),
      types_(context.types),
      losses_(context.trace.losses),

      stacks_(recording_, machine_, context.trace, recent_frames),
      event_headers_(context.trace.catalog),
      branch_history_{&kBranchHistory},
      registers_{&kRegisters},
      aux_data_{&kAuxTrace},
      no_format_{&kNoFormat},
      bad_payload_{&kBadPayload},
      bad_text_{&kBadText},
      bad_time_{&kBadTime} {}

void SegmentDecoder::decode(const Segment& segment, DecodedSegment& to) {
  segment_ = &segment;
  to_ = &to;
  last_switch_.reset();
  is_in_order_ = true;
  last_time_ns_ = 0;
  const Part& part = recording_.parts[segment.part];
  const uint64_t end = segment.begin + segment.size;
  window_.open(part, segment.begin, 0);
  for (offset_ = segment.begin; offset_ < end;) {
    const uint64_t start = offset_;
    stacks_.forget_samples();
    window_.slide(start, std::min(start + kReadStep, end));
    decode_whole_records();
    if (offset_ == start) throw MachineError(part.input->name() + ": the file changed while it was read");
  }
  stacks_.report_unwinding();
  for (Counted* loss :
       {&branch_history_, &registers_, &aux_data_, &no_format_, &bad_payload_, &bad_text_, &bad_time_}) {
    losses_.add(*loss->kind, part.input->place(loss->first_offset), std::exchange(loss->count, 0));
  }
  if (!is_in_order_) to.rows->sort_by_time();
  to.rows->summarize();
}

// Tracepoints, and samples without stacks, are so small that the general way would take several times as long. This
// leaves `offset_` at the first record that is anything but such a sample, whole and in order.
[[gnu::flatten]] void SegmentDecoder::decode_flat_samples() {
  const char* at = window_.at(offset_);
  const char* const end = window_.at(window_.end());
  const EventType* const types = types_.by_event.data();
  const uint64_t latest = survey_.latest;
  uint64_t last_time = std::max<uint64_t>(last_time_ns_, segment_->earliest);
  Chunk& rows = *to_->rows;
  while (static_cast<size_t>(end - at) >= RecordHeader::kSize) {
    const auto header = RecordHeader::at(at, ByteOrder::kLittle);
    if (header.type != Record::kSample || header.size < RecordHeader::kSize || header.size > end - at) break;
    const std::string_view body(at + RecordHeader::kSize, header.size - RecordHeader::kSize);
    const EventInfo* event = recording_.events.of_sample(body, ByteOrder::kLittle);
    if (event == nullptr || !types[event->index].flat_size) break;
    const EventType& type = types[event->index];
    const FixedFields fixed = event->fixed;
    const Tracepoint* const tracepoint = event->tracepoint;
    const size_t raw_at = fixed.size + (tracepoint != nullptr ? sizeof(uint32_t) : 0);
    if (body.size() < raw_at) break;
    if (tracepoint != nullptr) {
      const auto raw_size = load<uint32_t>(body.data() + fixed.size);
      if (raw_size > body.size() - raw_at || !tracepoint->fits(raw_size)) break;
    }
    const auto time = load<uint64_t>(body.data() + fixed.time);
    const auto ip = load<uint64_t>(body.data() + fixed.ip);
    const CpuMode mode = cpu_mode_of(header.misc);
    if (time < last_time || time > latest || ip == 0 || (mode != CpuMode::kKernel && mode != CpuMode::kUser)) break;
    moment_ = time;
    const Machine::Thread& found =
        thread(thread_key(load<int32_t>(body.data() + fixed.tid), load<int32_t>(body.data() + fixed.tid + 4)));
    if (found.track == TrackId::kNone) break;

    const FrameId leaf = stacks_.leaf(mode == CpuMode::kKernel, ip, *found.space, time);
    const uint32_t fields_size = *type.flat_size;
    const uint32_t cpu = event->attr.samples(kSampleCpu) ? load<uint32_t>(body.data() + fixed.cpu) : Origin::kNoCpu;
    const uint64_t period =
        event->attr.samples(kSamplePeriod) ? load<uint64_t>(body.data() + fixed.period) : event->attr.period;
    char* const data = rows.allocate(sizeof leaf + fields_size);
    append_inline(rows.events, {.time_ns = static_cast<int64_t>(time),
                                .value = type.has_weight ? std::min<uint64_t>(period, kInt64Max) : 0,
                                .type = type.type,
                                .track = found.track,
                                .cpu = cpu < recording_.cpu_count ? static_cast<uint16_t>(cpu) : Event::kNoCpu,
                                .kind = type.kind,
                                .flags = type.has_weight ? Event::kHasValue : uint8_t{0},
                                .depth = 1,
                                .fields_size = fields_size,
                                .data_size = static_cast<uint32_t>(sizeof leaf + fields_size),
                                .data = data});
    store(data, leaf);
    if (tracepoint != nullptr) tracepoint->copy_fields(body.data() + raw_at, data + sizeof leaf);
    last_time = time;
    at += header.size;
  }
  if (at == window_.at(offset_)) return;
  offset_ += at - window_.at(offset_);
  last_time_ns_ = static_cast<int64_t>(last_time);
}

void SegmentDecoder::decode_whole_records() {
  const ByteOrder order = recording_.order;
  const uint64_t end = window_.end();
  const bool has_flat_samples = types_.has_flat_samples && machine_.tasks().is_timed();
  while (true) {
    if (has_flat_samples) decode_flat_samples();
    if (end - offset_ < RecordHeader::kSize) return;
    const auto header = RecordHeader::at(window_.at(offset_), order);
    if (header.size < RecordHeader::kSize || header.size > end - offset_) return;
    ByteCursor in = window_.body(offset_, header, order);
    try {
      if (header.type == Record::kSample) {
        decode_sample(header, in);
      } else if (header.type == Record::kSwitch || header.type == Record::kSwitchCpuWide) {
        decode_switch(header, in);
      } else if (header.type == Record::kDeferredCallchain) {
        decode_deferred_stack(in);
      }
    } catch (const InputError& error) {
      losses_.add(kBadRecord, window_.part().input->place(offset_), 1, error.cause());
    }
    offset_ += header.size;
  }
}

// The next record is most likely a sample like this one, and its leaf is rarely in the CPU's cache.
// Prefetching functions are forced inline, because GCC drops calls that it finds to have no effect.
[[gnu::always_inline]] inline void SegmentDecoder::prefetch_next_leaf(const EventInfo& event, RecordHeader header) {
  const uint64_t ip_offset = offset_ + header.size + RecordHeader::kSize + event.fixed.ip;
  if (ip_offset + sizeof(uint64_t) <= window_.end()) stacks_.prefetch(load<uint64_t>(window_.at(ip_offset)));
}

void SegmentDecoder::decode_sample(RecordHeader header, ByteCursor& in) {
  const EventInfo* event = recording_.events.of_sample(in.rest(), in.order());
  if (event == nullptr) in.fail("a sample has an id that no event has");
  // Off-CPU output fills in more than its layout says.
  const uint64_t layout = event->attr.sample_type | (event->is_off_cpu ? uint64_t{1} << 63 : 0);
  if (std::exchange(sample_layout_, layout) != layout) sample_ = {};
  Sample& sample = sample_;
  parse_sample(*event, header.misc, in, sample);
  const EventType& type = types_.by_event[event->index];

  Event row = start_row(sample.origin, in, event->is_off_cpu);
  row.type = type.type;
  row.kind = type.kind;
  if (type.has_weight) {
    row.value = std::min<uint64_t>(sample.period, kInt64Max);
    row.flags = Event::kHasValue;
  }
  if (!to_->wanted.has_any(row.time_ns, row.time_ns) && type.stands_alone) [[unlikely]]
    return add_row(row, {}, {});
  if (type.kind == Kind::kSample) prefetch_next_leaf(*event, header);
  EventData data{.stack = stacks_.build(event->attr, sample, *space_, moment_)};
  if (type.has_fields) {
    fields_.clear();
    const Tracepoint::Repacked repacked = pack_fields(*event, type, sample, fields_);
    if (repacked == Tracepoint::Repacked::kRepairedText) lose(bad_text_);
    if (repacked == Tracepoint::Repacked::kMisfit) {
      lose(bad_payload_);
      row.type = type.misfit_type;
    }
    data.fields = fields_.view();
  }
  count_what_is_left_out(*event, sample);

  const Dependency needs{.cookie = stacks_.cookie()};
  if (type.needs_more) {
    if (event->sched_switch) {
      make_sched_switch(*event, sample, row);
    } else if (!event->attr.reads_counters()) {
      if (event->wakeup) make_wakeup(*event, sample, row);
      if (!event->wakeup && add_described(type, sample, row, data, needs)) return;
    }
  }
  if (event->attr.reads_counters()) return add_group(*event, sample, row, data, needs);
  add_row(row, data, needs);
  if (type.gives_blocking_stack) {
    row.type = types_.switch_type;
    row.kind = Kind::kSwitch;
    row.flags = Event::kDerived;
    row.value = std::bit_cast<uint64_t>(Switch{});
    add_row(row, {.stack = data.stack}, needs);
  }
}

// False if the EventHeader makes no sense. The row then keeps it as bytes.
bool SegmentDecoder::add_described(const EventType& type, const Sample& sample, Event row, EventData data,
                                   const Dependency& needs) {
  if (row.type == type.misfit_type) return false;
  attributes_.clear();
  row.type = event_headers_.decode(sample.raw.substr(type.event_header_at), type.event_header_type, attributes_);
  if (row.type == TypeId::kNone) {
    lose(bad_payload_);
    return false;
  }
  data.fields.remove_prefix(data.fields.size() - sample.extra_count * sizeof(uint64_t));
  data.attributes = attributes_.view();
  (needs.any() ? to_->unfinished : *to_->rows).add(row, data);
  if (needs.any()) to_->dependencies.push_back(needs);
  is_in_order_ = false;
  return true;
}

const Machine::Thread& SegmentDecoder::thread_of(const SchedTask& task) {
  return thread(machine_.tasks().key_of_kernel_tid(static_cast<int32_t>(task.tid)));
}

// A thread whose switches were not recorded would seem to wait for a CPU ever after, so its wakeup is a plain record.
void SegmentDecoder::make_wakeup(const EventInfo& event, const Sample& sample, Event& row) {
  const std::optional<SchedWakeup> wakeup = event.wakeup->read(sample.raw, false);
  if (!wakeup) return;
  const Machine::Thread& woken = thread_of(wakeup->woken);
  if (woken.track == TrackId::kNone || !(types_.has_whole_cpus || (survey_.has_switch_records && woken.has_events)))
    return;
  row.kind = Kind::kWakeup;
  row.flags = 0;
  row.value = wakeup->value(woken.track);
}

void SegmentDecoder::make_sched_switch(const EventInfo& event, const Sample& sample, Event& row) {
  const std::optional<SchedSwitch> change = event.sched_switch->read(sample.raw, false);
  if (!change) return;
  // The sample has no tid for a task that is exiting, or that is outside the recorder's pid namespace.
  if (sample.origin.tid <= 0 && thread_of(change->prev).track != TrackId::kNone)
    row.track = thread_of(change->prev).track;
  row.kind = Kind::kSwitch;
  row.flags = 0;
  // If only some of a thread's returns were known, the waits between them would be too long.
  const bool sees_returns = survey_.sees_every_switch || survey_.has_switch_records;
  row.value = change->value(sees_returns ? thread_of(change->next).track : TrackId::kNone);
}

// With leader sampling, one record has the running total of each member of the group.
void SegmentDecoder::add_group(const EventInfo& leader, const Sample& sample, Event row, const EventData& data,
                               Dependency needs) {
  if (row.kind == Kind::kSwitch) add_row(row, data, needs);
  const bool is_leader_added = row.kind == Kind::kSwitch;
  const TypeId leader_type = row.type;
  row.flags = Event::kHasValue;
  for (size_t i = 0; i < sample.counters.count; ++i) {
    const EventInfo* member = recording_.events.by_id(sample.counters.id(i));
    const bool is_leader = member == &leader;
    if (member == nullptr || !member->attr.reads_counters()) {
      losses_.add(kCounterRecord, window_.part().input->place(offset_));
    } else if (!is_leader || !is_leader_added) {
      const EventType& type = types_.by_event[member->index];
      row.type = is_leader ? leader_type : type.count_type;
      row.kind = type.kind;
      row.value = sample.counters.total(i);
      needs.counter = {sample.counters.id(i), leader.attr.has(kAttrInherit) ? sample.origin.tid : 0};
      add_row(row, is_leader ? data : EventData{.stack = data.stack}, needs);
    }
  }
}

void SegmentDecoder::decode_switch(RecordHeader header, ByteCursor& in) {
  Event row = start_row(parse_trailer(recording_.events, in), in);
  Switch change;
  if (header.type == Record::kSwitchCpuWide) {
    const auto pid = in.read<int32_t>("other pid");
    change.next = thread(thread_key(pid, in.read<int32_t>("other tid"))).track;
  }
  if ((header.misc & kMiscSwitchOut) == 0) {
    change = {.next = row.track, .prev_known = false};
  } else if ((header.misc & kMiscPreempted) != 0) {
    change.prev_state = ThreadState::kPreempted;
  }
  row.type = types_.switch_type;
  row.kind = Kind::kSwitch;
  row.flags = Event::kDerived;
  row.value = std::bit_cast<uint64_t>(change);
  if (!merge_with_last_switch(row)) add_row(row, {}, {});
}

// A sample of sched_switch or context-switches comes just before the SWITCH record for the same switch.
bool SegmentDecoder::merge_with_last_switch(const Event& row) {
  if (!last_switch_ || !row.as_switch().prev_known) return false;
  Event& last = to_->rows->events[*last_switch_];
  Switch change = last.as_switch();
  const bool is_from_sample = last.depth != 0 || !last.has(Event::kDerived);
  if (!is_from_sample || last.track != row.track || last.cpu != row.cpu || last.time_ns > row.time_ns) return false;
  if (change.prev_state == ThreadState::kUnknown) change.prev_state = row.as_switch().prev_state;
  if (change.next == TrackId::kNone) change.next = row.as_switch().next;
  last.value = std::bit_cast<uint64_t>(change);
  last_switch_.reset();
  return true;
}

void SegmentDecoder::decode_deferred_stack(ByteCursor& in) {
  const Event row = start_row(parse_trailer(recording_.events, in), in);
  const Dependency needs{.cookie = in.read<uint64_t>("cookie"), .is_user_stack = true};
  const ArrayView<uint64_t> addresses = in.array<uint64_t>(in.read<uint64_t>("callchain depth"), "callchain");
  add_row(row, {.stack = stacks_.build_deferred(addresses, *space_, moment_)}, needs);
}

[[gnu::always_inline]] inline void SegmentDecoder::add_row(const Event& row, const EventData& data,
                                                           const Dependency& needs) {
  if (needs.any()) [[unlikely]] {
    to_->unfinished.add(row, data);
    to_->dependencies.push_back(needs);
  } else {
    if (row.kind == Kind::kSwitch) last_switch_ = to_->rows->events.size();
    append_row(row, data, *to_->rows);
    is_in_order_ = is_in_order_ && row.time_ns >= last_time_ns_;
    last_time_ns_ = row.time_ns;
  }
}

[[gnu::always_inline]] inline Event SegmentDecoder::start_row(const Origin& origin, const ByteCursor& in,
                                                              bool may_be_untimed) {
  // perf gives its off-CPU totals times beyond all others.
  const uint64_t time = std::min(origin.time, survey_.latest);
  if (time != origin.time && !may_be_untimed) lose(bad_time_);
  moment_ = machine_.tasks().is_timed() ? time : position_of(segment_->part, offset_);
  const Machine::Thread& found = thread(thread_key(origin.pid, origin.tid));
  if (found.track == TrackId::kNone || time < segment_->earliest)
    in.fail("a record comes before its event's attributes");
  space_ = found.space;
  return {.time_ns = static_cast<int64_t>(time),
          .track = found.track,
          .cpu = origin.cpu < recording_.cpu_count ? static_cast<uint16_t>(origin.cpu) : Event::kNoCpu};
}

inline const Machine::Thread& SegmentDecoder::thread(uint64_t key) {
  CachedThread& cached = threads_[(key + (key >> 56)) % threads_.size()];
  if (cached.key != key || !cached.thread.moments.holds(moment_)) [[unlikely]] {
    cached = {key, machine_.thread(key, moment_)};
  }
  return cached.thread;
}

inline void SegmentDecoder::count_what_is_left_out(const EventInfo& event, const Sample& sample) {
  const Attr& attr = event.attr;
  if (!sample.branches.empty() && (attr.branch_sample_type & kBranchCallStack) == 0) lose(branch_history_);
  // On arm64, perf adds the link register to every recording with frame pointers.
  constexpr uint64_t kOnlyLinkRegister = 1 << 30;
  const bool has_registers =
      !sample.user_registers.empty() && !attr.samples(kSampleUserStack) && attr.user_registers != kOnlyLinkRegister;
  if (has_registers || attr.samples(kSampleInterruptRegisters)) lose(registers_);
  if (sample.has_aux) lose(aux_data_);
  if (event.tracepoint == nullptr && attr.is_tracepoint() && !sample.raw.empty()) lose(no_format_);
}

void SegmentDecoder::lose(Counted& loss) {
  if (loss.count++ == 0) loss.first_offset = offset_;
}

}  // namespace traceconv::perf
