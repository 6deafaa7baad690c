#include "readers/jfr/event_decoder.h"

#include <algorithm>
#include <bit>

#include "converter/ir/attributes.h"
#include "readers/jfr/loss_kinds.h"
#include "readers/jfr/tracks.h"
#include "readers/jfr/wire.h"

namespace traceconv::jfr {
namespace {

constexpr size_t kMostRowBytes = 2 << 20;
constexpr size_t kMostLateBytes = 2 << 20;
constexpr size_t kMostLateStacks = 32 << 10;
constexpr int64_t kLargestBatch = 1000;  // Of async-profiler's wall-clock samples.

}  // namespace

EventDecoder::EventDecoder(const OpenChunk& chunk, FrameNames& frame_names, Losses& losses)
    : chunk_(chunk),
      clock_(chunk.survey.header.clock),
      sampling_(chunk.survey.sampling),
      losses_(losses),
      frame_names_(frame_names),
      packer_(chunk.pools, chunk.names, clock_),
      late_stacks_(*chunk.metadata) {}

void EventDecoder::decode(ByteCursor& in, Chunk& rows) {
  while (!in.empty() && rows.bytes() < kMostRowBytes) {
    ByteCursor size = in;
    ByteCursor record = in.take(read_number(size, "a record's size"), "a record");
    const Place place = record.place();
    read_number(record, "a record's size");
    const uint64_t id = read_number(record, "a record's type");
    if (id <= kCheckpointRecord) continue;
    try {
      const Class* type = chunk_.metadata->find(id);
      if (type == nullptr || chunk_.layouts[type->index].meaning == nullptr)
        record.fail("an event's class has no time, or fields that are too many or not described");
      read_event(chunk_.layouts[type->index], record);
      add_rows(chunk_.layouts[type->index], rows);
    } catch (const InputError& error) {
      losses_.add(kBadRecord, place, 1, error.cause());
    }
  }
  count_losses();
}

void EventDecoder::count_losses() {
  if (const uint64_t stacks = std::exchange(stacks_, 0); stacks != 0) {
    const Member* frames = chunk_.metadata->stack_class->member("frames");
    for (const auto& [member, name] : {std::pair("bytecodeIndex", "bytecode index"), std::pair("type", "frame type")}) {
      if (frames != nullptr && frames->type->member(member) != nullptr) losses_.add_named(kJvmDetails, name, stacks);
    }
  }
  if (states_ != 0) losses_.add_named(kJvmDetails, "thread state", std::exchange(states_, 0));
  losses_.add(kTruncatedStack, std::exchange(truncated_, 0));
  losses_.add(kNoPeriod, std::exchange(without_period_, 0));
}

void EventDecoder::read_event(const Layout& layout, ByteCursor in) {
  const auto ticks = static_cast<int64_t>(read_number(in, "an event's time"));
  row_ = {.time_ns = clock_.time_ns(ticks), .type = layout.type, .track = as_track(Seat::kProcess)};
  duration_ns_ = 0;
  operands_ = {};
  fields_.clear();
  data_ = {};
  for (const Layout::Step& step : layout.steps) {
    if (step.operand != Layout::kNoOperand) operands_[step.operand] = read_operand(*step.member, in);
    switch (step.use) {
      case Layout::Use::kSkip:
        skip_member(*step.member, in);
        break;
      case Layout::Use::kSkipNumber:
        read_number(in, "a field");
        break;
      case Layout::Use::kField:
        packer_.pack(*step.member, in, fields_);
        break;
      case Layout::Use::kDuration:
        // By way of the end, so that rounding cannot make a child outlast its parent.
        if (const auto length = static_cast<int64_t>(read_number(in, "a duration")); length > 0)
          duration_ns_ = saturating_sub(clock_.time_ns(saturating_add(ticks, length)), row_.time_ns);
        break;
      case Layout::Use::kThread:
        if (const uint32_t entry = chunk_.pools.find(*step.member->type, read_number(in, "a thread"));
            entry != Pools::kNull)
          row_.track = as_track(Seat::kFirstThread, entry);
        break;
      case Layout::Use::kStack:
        find_stack(read_number(in, "a stack"));
        break;
    }
  }
  data_.fields = fields_.view();
}

void EventDecoder::find_stack(uint64_t key) {
  const Pools& pools = chunk_.pools;
  const uint32_t entry = pools.find(*chunk_.metadata->stack_class, key);
  if (entry == Pools::kNull) return;
  std::optional<Stacks::Stack> stack = pools.held_stack(entry);
  const Stacks& stacks = stack ? pools.stacks : late_stacks_;
  if (const auto found = stack ? late_entries_.end() : late_entries_.find(entry); found != late_entries_.end())
    stack = found->second;
  if (!stack) {
    if (late_stacks_.frame_bytes() > kMostLateBytes || late_entries_.size() == kMostLateStacks) {
      late_stacks_.forget_stacks();
      late_entries_.clear();
    }
    ByteCursor in = pools.value(entry, scratch_);
    stack = late_entries_[entry] = late_stacks_.read(in, &pools);
    frame_names_.name(late_stacks_, pools, chunk_.names);
  }
  data_.stack = stacks.frames(*stack);
  ++stacks_;
  truncated_ += stack->is_truncated;
}

int64_t EventDecoder::read_operand(const Member& member, ByteCursor in) const {
  if (member.is_key) return static_cast<int64_t>(read_number(in, "a key"));
  if (member.type->base != Base::kFloat) return read_integer(member, in, clock_);
  return std::bit_cast<int64_t>(double{std::bit_cast<float>(byte_swap(in.read<uint32_t>("a field")))});
}

void EventDecoder::add_rows(const Layout& layout, Chunk& rows) {
  const Role role = layout.meaning->role;
  const int64_t amount = std::max<int64_t>(operands_[Meaning::kAmount], 0);
  if (role == Role::kWeighed) {
    row_.kind = Kind::kSample;
    row_.value = amount;
    row_.flags = Event::kHasValue;
    put_subject_on_stack(layout);
    rows.add(row_, data_);
    return;
  }
  if (layout.meaning->is_sample()) return add_timed_sample(layout, rows);
  Event& record = rows.add(row_, data_);
  if (duration_ns_ > 0) {
    record.kind = Kind::kComplete;
    record.value = duration_ns_;
    if (record.track == as_track(Seat::kProcess)) record.track = as_track(Seat::kLane);
  }
  if (role == Role::kRecord) return;
  if (role <= Role::kWait) return add_wait(layout, rows);
  if (role == Role::kLostBytes) losses_.add(kLostBytes, amount);
  if (role == Role::kLostSamples) losses_.add(kLostSamples, amount);
  if (layout.counter_type == TypeId::kNone) return;
  if (role == Role::kHeap) add_counter(layout, as_track(Seat::kHeapUsed), amount, 0, rows);
  for (uint32_t i = 0; role == Role::kCpuLoad && i < operands_.size(); ++i)
    add_counter(layout, as_track(Seat::kJvmUser, i), operands_[i], Event::kValueIsDouble, rows);
}

void EventDecoder::add_timed_sample(const Layout& layout, Chunk& rows) {
  const Role role = layout.meaning->role;
  row_.kind = Kind::kSample;
  if (role == Role::kWall || (role == Role::kExecution && sampling_.engine() == Sampling::Engine::kWall))
    return add_wall_samples(layout, rows);
  if (layout.wall_type != TypeId::kNone) {
    if (const std::string_view state = subject(layout); state == "STATE_RUNNABLE" || state == "STATE_SLEEPING") {
      row_.type = layout.wall_type;
      return add_wall_samples(layout, rows);
    }
  }
  states_ += layout.subject != nullptr ? 1 : 0;
  weigh(role == Role::kNative ? sampling_.native_period_ns(row_.time_ns) : sampling_.execution_period(row_.time_ns));
  rows.add(row_, data_);
}

// One event stands for all the samples of a thread that went on sleeping. Each gets a row, as some viewers only count.
void EventDecoder::add_wall_samples(const Layout& layout, Chunk& rows) {
  labels_.clear();
  if (const std::string_view state = subject(layout); !state.empty())
    add_attribute(labels_, AttributeKind::kLabel, "state").string(state);
  data_.attributes = labels_.view();
  const int64_t period_ns = sampling_.wall_period_ns();
  const int64_t samples = std::max<int64_t>(operands_[Meaning::kAmount], 1);
  const size_t row_bytes = sizeof(Event) + data_.stack.size_bytes() + data_.fields.size() + labels_.size();
  const int64_t count = samples <= kLargestBatch && samples * row_bytes <= 4 * kMostRowBytes ? samples : 1;
  const int64_t span_ns = operands_[Meaning::kSpan];
  const int64_t step_ns = count > 1 && span_ns > 0 ? span_ns / (count - 1) : period_ns;
  weigh(saturating_mul(period_ns, samples / count));
  for (int64_t i = 0; i < count; ++i) {
    rows.add(row_, data_);
    row_.time_ns = saturating_add(row_.time_ns, step_ns);
    row_.flags |= Event::kDerived;
  }
}

// A profile shows a slice by its name alone, so a wait is also a sample of its stack.
void EventDecoder::add_wait(const Layout& layout, Chunk& rows) {
  const Role role = layout.meaning->role;
  const bool is_lock = role == Role::kLock || (role == Role::kPark && is_lock_class(subject(layout)));
  row_.type = is_lock ? layout.lock_type : layout.wait_type;
  if (row_.type == TypeId::kNone) return;
  row_.kind = Kind::kSample;
  row_.value = duration_ns_;
  row_.flags = Event::kHasValue | Event::kDerived;
  if (!layout.waits_have_fields) data_.fields = {};
  put_subject_on_stack(layout);
  rows.add(row_, data_);
}

void EventDecoder::add_counter(const Layout& layout, TrackId seat, uint64_t value, uint8_t flags, Chunk& rows) const {
  rows.add({.time_ns = row_.time_ns,
            .value = value,
            .type = layout.counter_type,
            .track = seat,
            .kind = Kind::kCounter,
            .flags = static_cast<uint8_t>(flags | Event::kDerived)});
}

void EventDecoder::weigh(int64_t period) {
  row_.value = period;
  row_.flags = period != 0 ? Event::kHasValue : 0;
  without_period_ += period == 0 ? 1 : 0;
}

void EventDecoder::put_subject_on_stack(const Layout& layout) {
  if (layout.subject == nullptr) return;
  const uint32_t entry = chunk_.pools.find(*layout.subject, operands_[Meaning::kSubject]);
  const auto [found, is_new] = subject_frames_.try_emplace(entry, FrameId::kNone);
  if (is_new) found.value() = frame_names_.of_class(*layout.subject, entry, chunk_.pools, chunk_.names);
  const FrameId leaf = found->second;
  if (leaf == FrameId::kNone) return;
  stack_.assign(1, leaf);
  stack_.insert(stack_.end(), data_.stack.begin(), data_.stack.end());
  data_.stack = stack_;
}

std::string_view EventDecoder::subject(const Layout& layout) {
  return layout.subject == nullptr ? std::string_view()
                                   : packer_.text_for(*layout.subject, operands_[Meaning::kSubject]);
}

}  // namespace traceconv::jfr
