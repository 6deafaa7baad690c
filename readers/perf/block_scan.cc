#include "readers/perf/block_scan.h"

namespace traceconv::perf {
namespace {

using Stop = BlockSummary::Stop;

// A step back in time ends a segment of at least this size. Smaller runs are not worth a task each.
// So does a sample with running totals, since the Sequencer holds a segment of those for each CPU.
constexpr uint64_t kSmallestSegment = 32 << 10;
// A guess is believed when this many likely records follow one another.
constexpr int kConvincingChain = 6;
// Samples of this size hold a copy of a stack. A system call for each is cheaper than reading them whole.
constexpr uint64_t kLargeSample = 4096;
constexpr uint64_t kSampleHead = 128;  // Has the fixed fields of any sample.

bool is_likely(RecordHeader header) {
  if (!header.plausible()) return false;
  if (header.type <= Record::kDeferredCallchain) return header.size % 8 == 0 && header.size > RecordHeader::kSize;
  return (header.type >= Record::kAttr && header.type <= Record::kBpfMetadata) ||
         (header.type >= Record::kSimpleperfKallsyms && header.type <= Record::kSimpleperfDebug);
}

bool starts_chain(Window& window, uint64_t from, ByteOrder order) {
  uint64_t at = from;
  for (int found = 0; found < kConvincingChain; ++found) {
    if (!window.hold(from, at - from + RecordHeader::kSize)) return found > 1 || at == window.part().end;
    const auto header = RecordHeader::at(window.at(at), order);
    if (!is_likely(header)) return false;
    if (header.type == Record::kAuxtrace && found > 1) return true;
    at += header.size;
  }
  return true;
}

bool is_definition(Record type) {
  return type == Record::kAttr || type == Record::kTracingData || type == Record::kSimpleperfTracingData ||
         type == Record::kSimpleperfEventIds || type == Record::kSimpleperfSplitEnd;
}

// With a period in its samples, the kernel writes every hit of a tracepoint, unless it is given a frequency. The
// periods of sched_stat_* are times.
bool may_be_thinned(const EventInfo& event) {
  const Attr& attr = event.attr;
  const bool has_period = attr.samples(kSamplePeriod);
  return attr.is_tracepoint() && (attr.has(kAttrFrequency) ? has_period : !has_period && attr.period > 1) &&
         !event.name.starts_with("sched:sched_stat_");
}

class BlockScanner {
 public:
  BlockScanner(const Recording& recording, Window& window, BlockSummary& summary)
      : events_(recording.events), order_(recording.order), window_(window), summary_(summary) {}

  Stop walk(uint64_t from, uint64_t end) {
    at_ = segment_.begin = from;
    Stop stop = Stop::kEndOfBlock;
    while (at_ < end && stop == Stop::kEndOfBlock) {
      stop = step();
      if (stop == Stop::kEndOfBlock && segment_.plain_samples != 0 && order_ == ByteOrder::kLittle) skim(end);
    }
    end_segment();
    summary_.next = at_;
    return stop;
  }

 private:
  Stop step() {
    if (!window_.hold(at_, RecordHeader::kSize)) return Stop::kCut;
    const auto header = RecordHeader::at(window_.at(at_), order_);
    if (!header.plausible()) return Stop::kDamage;
    if ((header.type == Record::kCompressed || header.type == Record::kCompressed2) && !window_.part().is_inflated) {
      return Stop::kCompressed;
    }
    if (header.size > window_.part().end - at_) return Stop::kCut;
    const bool is_large = header.type == Record::kSample && header.size >= kLargeSample;
    window_.hold(at_, is_large ? kSampleHead : header.size);
    if (header.type != Record::kSample) return step_other(header);
    see_sample(header);
    at_ += header.size;
    if (is_large) window_.hold(at_, RecordHeader::kSize, kSampleHead);
    return Stop::kEndOfBlock;
  }

  // Passes the samples that only go on in time with the thread of the last one, as most do.
  [[gnu::flatten]] void skim(uint64_t block_end) {
    if (at_ >= std::min(block_end, window_.end())) return;
    const char* at = window_.at(at_);
    const char* const held_end = window_.at(window_.end());
    const char* const last_start = window_.at(std::min(block_end - 1, window_.end() - RecordHeader::kSize));
    const uint32_t cpu_count = summary_.tally.cpu_count;
    uint64_t time = last_time_;
    uint32_t samples = 0;
    uint32_t other_events = 0;
    for (; at <= last_start; ++samples) {
      const auto header = RecordHeader::at(at, ByteOrder::kLittle);
      if (header.type != Record::kSample || !header.plausible() || header.size > held_end - at) break;
      const std::string_view body(at + RecordHeader::kSize, header.size - RecordHeader::kSize);
      const EventInfo* event = events_.of_sample(body, ByteOrder::kLittle);
      if (event == nullptr || skimmed_[event->index % skimmed_.size()] != event || body.size() < event->fixed.size)
        break;
      const char* const ids = body.data() + event->fixed.tid;
      const auto next_time = load<uint64_t>(body.data() + event->fixed.time);
      if (next_time < time || next_time > kInt64Max ||
          thread_key(load<int32_t>(ids), load<int32_t>(ids + 4)) != sighting_key_ ||
          (event->attr.samples(kSampleCpu) && load<uint32_t>(body.data() + event->fixed.cpu) >= cpu_count))
        break;
      other_events |= event->index ^ segment_.event;
      time = next_time;
      at += header.size;
    }
    if (samples == 0) return;
    at_ += at - window_.at(at_);
    last_time_ = time;
    sighting_->add({time, time});
    segment_.latest = std::max(segment_.latest, time);
    segment_.plain_samples += samples;
    is_mixed_ = is_mixed_ || other_events != 0;
    summary_.tally.latest = std::max(summary_.tally.latest, time);
  }

  Stop step_other(RecordHeader header) {
    if (is_definition(header.type)) return Stop::kDefinition;
    const uint64_t payload = payload_size(header, window_.bytes(at_, header.size), order_);
    if (payload > window_.part().end - at_ - header.size) return Stop::kDamage;
    if (header.type == Record::kSwitch || header.type == Record::kSwitchCpuWide ||
        header.type == Record::kDeferredCallchain) {
      see_kernel_event(header);
    } else if (header.type != Record::kFinishedRound) {
      summary_.side_records.push_back(at_);
      summary_.side_bytes.append(window_.bytes(at_, header.size));
    }
    if (payload != 0) end_segment();
    at_ += header.size + payload;
    if (payload != 0) segment_.begin = at_;
    return Stop::kEndOfBlock;
  }

  // A damaged event is left for the decoder to count.
  void see_sample(RecordHeader header) {
    const auto held_body = [&] { return window_.bytes(at_, header.size).substr(RecordHeader::kSize); };
    const EventInfo* event = events_.of_sample(held_body(), order_);
    if (event != nullptr && (event->sched_switch || event->is_off_cpu)) window_.hold(at_, header.size);
    const std::string_view body = held_body();
    if (event != nullptr && body.size() >= event->fixed.size) {
      Origin origin;
      read_origin(*event, body.data(), order_, origin);
      if (event->sched_switch || event->is_off_cpu) origin = look_inside(*event, header).value_or(origin);
      if (event->attr.reads_counters() && at_ - segment_.begin >= kSmallestSegment) end_segment();
      see(origin);
      note_sampled(event->index);
      if (segment_.plain_samples++ == 0) segment_.event = event->index;
      is_mixed_ = is_mixed_ || segment_.event != event->index;
      if (event->attr.is_cycles() && event->attr.samples(kSamplePeriod)) {
        add_period(*event, origin, load<uint64_t>(body.data() + event->fixed.period, order_));
      } else if (may_be_thinned(*event)) {
        const uint64_t period = event->attr.samples(kSamplePeriod)
                                    ? load<uint64_t>(body.data() + event->fixed.period, order_)
                                    : event->attr.period;
        if (period > 1) summary_.tally.skipped[event->index] += std::min<uint64_t>(period - 1, UINT32_MAX);
      } else if (event->attr.samples(kSampleTid) && event->attr.samples(kSampleTime) && !event->sched_switch &&
                 !event->is_off_cpu && !event->attr.reads_counters()) {
        skimmed_[event->index % skimmed_.size()] = event;
      }
    } else {
      is_mixed_ = true;
    }
    has_events_ = true;
  }

  // Until the kernel has found the period that fits the frequency, samples come in bursts, and stand for less time.
  void add_period(const EventInfo& event, const Origin& origin, uint64_t period) {
    Periods& periods = summary_.tally.cycles[event.index];
    const uint64_t gap_ns = origin.time - std::exchange(periods.last_time, origin.time);
    const bool follows = std::exchange(periods.last_tid, origin.tid) == origin.tid && origin.time != 0;
    periods.time_ns += follows && gap_ns < event.attr.interval_ns() / 2 ? gap_ns : event.attr.interval_ns();
    periods.total += static_cast<double>(period);
    ++periods.samples;
  }

  [[gnu::noinline]] std::optional<Origin> look_inside(const EventInfo& event, RecordHeader header) {
    Sample sample;
    try {
      ByteCursor in = window_.body(at_, header, order_);
      parse_sample(event, header.misc, in, sample);
    } catch (const InputError&) {
      return std::nullopt;
    }
    if (const auto change = event.sched_switch ? event.sched_switch->read(sample.raw) : std::nullopt) {
      see_switch(*change, sample.origin);
    }
    return sample.origin;
  }

  void see_switch(const SchedSwitch& change, const Origin& origin) {
    ScheduledTask& prev = summary_.scheduled[static_cast<int32_t>(change.prev.tid)];
    prev.name = change.prev.name;
    if (origin.tid > 0) prev.sampled_as = thread_key(origin.pid, origin.tid);
    if (origin.tid != kNoId && origin.tid != change.prev.tid) prev.has_other_ids = true;
    summary_.scheduled[static_cast<int32_t>(change.next.tid)].name = change.next.name;
    if (entered_ && entered_cpu_ == origin.cpu) {
      ++(*entered_ == change.prev.tid ? summary_.tally.matched_switches : summary_.tally.unmatched_switches);
    }
    entered_ = change.next.tid;
    entered_cpu_ = origin.cpu;
  }

  void see_kernel_event(RecordHeader header) {
    try {
      ByteCursor in = window_.body(at_, header, order_);
      Origin origin = parse_trailer(events_, in);
      see(origin);
      if (header.type != Record::kDeferredCallchain) ++summary_.tally.switch_records;
      if (header.type == Record::kSwitchCpuWide) {
        origin.pid = in.read<int32_t>("other pid");
        origin.tid = in.read<int32_t>("other tid");
        see(origin);
      }
    } catch (const InputError&) {
      // Counted when it is decoded.
    }
    has_events_ = is_mixed_ = true;
  }

  [[gnu::always_inline]] void see(const Origin& origin) {
    const uint64_t time = origin.time;
    if (time < last_time_ && at_ - segment_.begin >= kSmallestSegment) end_segment();
    last_time_ = time;
    segment_.earliest = std::min(segment_.earliest, time);
    segment_.latest = std::max(segment_.latest, time);
    if (time <= kInt64Max) summary_.tally.latest = std::max(summary_.tally.latest, time);

    if (origin.cpu < Event::kNoCpu) summary_.tally.cpu_count = std::max(summary_.tally.cpu_count, origin.cpu + 1);

    const uint64_t key = thread_key(origin.pid, origin.tid);
    if (sighting_ == nullptr || key != sighting_key_) {
      sighting_ = &summary_.sightings[key];
      sighting_key_ = key;
    }
    sighting_->add({time, time});
  }

  void note_sampled(uint32_t event) {
    uint32_t& noted = noted_events_[event % noted_events_.size()];
    if (std::exchange(noted, event + 1) != event + 1) summary_.tally.sampled_events.push_back(event);
  }

  void end_segment() {
    segment_.size = static_cast<uint32_t>(at_ - segment_.begin);
    if (std::exchange(is_mixed_, false)) segment_.plain_samples = 0;
    if (std::exchange(has_events_, false)) summary_.segments.push_back(segment_);
    segment_ = {.begin = at_};
  }

  const EventTable& events_;
  const ByteOrder order_;
  Window& window_;
  BlockSummary& summary_;

  uint64_t at_ = 0;
  Segment segment_;
  bool has_events_ = false;
  bool is_mixed_ = false;
  uint64_t last_time_ = 0;
  uint64_t sighting_key_ = 0;
  Sighting* sighting_ = nullptr;
  std::array<uint32_t, 64> noted_events_{};
  std::array<const EventInfo*, 64> skimmed_{};  // Events that have been seen, and need no more than skim() does.
  std::optional<int64_t> entered_;
  uint32_t entered_cpu_ = 0;
};

}  // namespace

void scan_block(const Recording& recording, Window& window, uint64_t from, uint64_t end, bool search,
                BlockSummary& summary) {
  summary = {};
  while (search && from < end && !starts_chain(window, from, recording.order)) ++from;
  summary.first = summary.next = from;
  summary.stop = from < end ? BlockScanner(recording, window, summary).walk(from, end) : Stop::kNoRecord;
}

}  // namespace traceconv::perf
