#include "readers/pw_kernel/timeline.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/text/text.h"
#include "converter/ir/conventions.h"
#include "readers/pw_kernel/loss_kinds.h"
#include "readers/pw_kernel/threads.h"

namespace traceconv::pw_kernel {
namespace {

struct KernelState {
  std::string_view name;
  ThreadState state;
};

// By the kernel's number.
constexpr KernelState kKernelStates[] = {
    {"new", ThreadState::kCreated},      {"initial", ThreadState::kCreated},
    {"ready", ThreadState::kRunnable},   {"running", ThreadState::kPreempted},
    {"terminated", ThreadState::kDead},  {"joined", ThreadState::kDead},
    {"waiting", ThreadState::kSleeping}, {"waiting, uninterruptible", ThreadState::kUninterruptible},
};

TypeId intern_type(Catalog& catalog, const std::string& name, std::vector<Field> fields = {}) {
  return catalog.intern(
      RecordType{.provider = "pw_kernel", .name = name, .source_name = name, .fields = std::move(fields)});
}

// How much of what the records refer to is missing from the ELF.
struct Misses {
  uint64_t missing = 0;
  uint64_t all = 0;

  void count(bool is_found) {
    missing += is_found ? 0 : 1;
    ++all;
  }
  bool are_most() const { return missing * 2 > all; }
};

class Timeline {
 public:
  Timeline(const Firmware& firmware, int64_t tick_hz, const Input& input, TraceBuilder& trace)
      : firmware_(firmware),
        tick_hz_(tick_hz),
        input_(input),
        trace_(trace),
        threads_(firmware, trace),
        switch_type_(intern_type(trace.catalog, "context_switch",
                                 {{"outgoing_id", FieldKind::kPointer},
                                  {"incoming_id", FieldKind::kPointer},
                                  {"outgoing_state", FieldKind::kString}})),
        begin_type_(intern_type(trace.catalog, "span_begin")),
        end_type_(intern_type(trace.catalog, "span_end")) {}

  void add(const Ring& ring) {
    const std::span<const Record> records = ring.records;
    bool has_looked_ahead = false;  // To the next switch.
    for (size_t i = 0; i < records.size(); ++i) {
      const Record& record = records[i];
      const bool follows_gap = i == 0 || record.follows_hole || (ring.is_cut && record.slot < records[i - 1].slot);
      if (follows_gap && !std::exchange(has_looked_ahead, true)) running_ = first_to_leave(records.subspan(i));
      if (record.kind() == RecordKind::kSwitch) has_looked_ahead = false;
      advance(record, i == 0 ? record.stamp() : stamps_before(records, i));
      record.kind() == RecordKind::kSwitch ? add_switch(record) : add_span(record);
    }
    doubt_elf(thread_misses_, "switches bring in a thread");
    doubt_elf(token_misses_, "spans have a token");
  }

 private:
  static uint32_t first_to_leave(std::span<const Record> records) {
    const auto found = std::find_if(records.begin(), records.end(),
                                    [](const Record& record) { return record.kind() == RecordKind::kSwitch; });
    return found == records.end() ? 0 : found->outgoing();
  }

  // Spans nest in the order of the ring, so time may not run backwards.
  void advance(const Record& record, int64_t stamps) {
    stamp_ += stamps;
    if (stamp_ < latest_stamp_) return trace_.losses.add(kStepBack, place_of(record));
    latest_stamp_ = stamp_;
    const __int128_t time_ns = static_cast<__int128_t>(stamp_) * kTicksPerStamp * 1'000'000'000 / tick_hz_;
    if (time_ns > kInt64Max) throw InputError(place_of(record), "the time overflows; is --tick-hz right?");
    time_ns_ = static_cast<int64_t>(time_ns);
  }

  void add_switch(const Record& record) {
    const uint8_t number = record.outgoing_state();
    const std::string unknown_name = std::to_string(number);
    const KernelState state =
        number < std::size(kKernelStates) ? kKernelStates[number] : KernelState{unknown_name, ThreadState::kUnknown};
    fields_.clear();
    fields_.put(uint64_t{record.outgoing()});
    fields_.put(uint64_t{record.incoming()});
    fields_.put(static_cast<uint32_t>(state.name.size()));
    fields_.append(state.name);

    const bool has_outgoing = record.outgoing() != 0;
    const TrackId track = threads_.track(has_outgoing ? record.outgoing() : record.incoming(), place_of(record));
    const Switch change{.next = threads_.track(record.incoming(), place_of(record)),
                        .prev_state = has_outgoing ? state.state : ThreadState::kUnknown,
                        .prev_known = has_outgoing};
    trace_.add({time_ns_, std::bit_cast<uint64_t>(change), switch_type_, track, 0, Kind::kSwitch},
               {.fields = fields_.view()});
    running_ = record.incoming();
    thread_misses_.count(threads_.is_listed(running_));
  }

  void add_span(const Record& record) {
    if (running_ == 0) trace_.losses.add(kNoThread, place_of(record));
    const TrackId track = threads_.track(running_, place_of(record));
    if (record.kind() == RecordKind::kSpanEnd) return trace_.add({time_ns_, 0, end_type_, track, 0, Kind::kEnd});
    const Message message = span_name(record);
    Buffer attributes;
    if (!message.format.empty() && message.format != message.text)
      add_attribute(attributes, AttributeKind::kProperty, kNameFormat).string(repair_utf8(message.format));
    trace_.add({time_ns_, 0, begin_type_, track, 0, Kind::kBegin},
               {.name = message.text, .attributes = attributes.view()});
  }

  Message span_name(const Record& record) {
    const uint32_t token = record.words[0];
    const std::string_view arguments = bytes_of(std::span<const uint32_t>(record.words).subspan(1));
    const std::optional<Message> message = firmware_.tokens.format(token, arguments, firmware_.word_size);
    token_misses_.count(message.has_value());
    if (!message) {
      const std::string number = fmt::format("{:#010x}", token);
      trace_.losses.add_named(kUnknownToken, number, 1, place_of(record));
      return {"unknown token " + number};
    }
    if (message->fit != Fit::kExact)
      trace_.losses.add(message->fit == Fit::kCut ? kCutArguments : kExtraArguments, place_of(record));
    return *message;
  }

  // No build id ties a ring to its ELF.
  void doubt_elf(const Misses& misses, std::string_view what) {
    if (!misses.are_most()) return;
    trace_.losses.add(
        kWrongElf, input_.place(0), 1,
        fmt::format("{} of {} {} that {} does not list", misses.missing, misses.all, what, firmware_.path));
  }

  Place place_of(const Record& record) const { return input_.place(record.offset()); }

  const Firmware& firmware_;
  const int64_t tick_hz_;
  const Input& input_;
  TraceBuilder& trace_;
  Threads threads_;
  const TypeId switch_type_;
  const TypeId begin_type_;
  const TypeId end_type_;

  int64_t stamp_ = 0;  // With its overflows.
  int64_t latest_stamp_ = 0;
  int64_t time_ns_ = 0;
  uint32_t running_ = 0;
  Misses thread_misses_;
  Misses token_misses_;
  Buffer fields_;
};

}  // namespace

void add_timeline(const Ring& ring, const Firmware& firmware, int64_t tick_hz, const Input& input,
                  TraceBuilder& trace) {
  Timeline(firmware, tick_hz, input, trace).add(ring);
}

}  // namespace traceconv::pw_kernel
