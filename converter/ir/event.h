// The row of the IR.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "converter/base/bytes.h"
#include "converter/ir/ids.h"

namespace traceconv {

// The comments say what Event::value holds. Any kind may have a name, a stack, fields and attributes.
enum class Kind : uint8_t {
  kSample,        // The weight, in the unit of the type's metric; signed. Without kHasValue it is unknown.
  kInstant,       // Also any record that is none of the other kinds, such as a tracepoint. A metric, with kHasValue.
  kBegin,         // Opens a slice on its track.
  kEnd,           // Closes one; OpenSlices has the rule.
  kComplete,      // A whole slice: its duration in nanoseconds, at least 0.
  kAsyncBegin,    // A key that is the same for all events of one async operation, and differs between operations.
  kAsyncEnd,      //   The track is the thread or process that wrote the event; an end may be on another one.
  kAsyncInstant,  //   Slices of one key nest.
  kFlowStart,     // A key, as for async events. The point is tied to the slice around it on its track.
  kFlowStep,      //
  kFlowEnd,       //   With kBindsToNext, to the next slice that begins.
  kCounter,       // A signed number, or with kValueIsDouble a double. The track is a counter track.
  kSwitch,        // A Switch.
  kWakeup,        // A Wakeup.
};
constexpr size_t kKindCount = static_cast<size_t>(Kind::kWakeup) + 1;

std::string_view kind_name(Kind kind);  // "sample", "async_begin"

class KindSet {
 public:
  constexpr KindSet() = default;
  constexpr KindSet(std::initializer_list<Kind> kinds) {
    for (const Kind kind : kinds) add(kind);
  }
  static constexpr KindSet all() {
    KindSet set;
    set.bits_ = (1U << kKindCount) - 1;
    return set;
  }
  constexpr void add(Kind kind) { bits_ |= 1U << static_cast<unsigned>(kind); }
  constexpr bool has(Kind kind) const { return (bits_ >> static_cast<unsigned>(kind) & 1) != 0; }
  constexpr bool has_any(KindSet other) const { return (bits_ & other.bits_) != 0; }
  constexpr bool has_all(KindSet other) const { return (other.bits_ & ~bits_) == 0; }

 private:
  uint32_t bits_ = 0;
};

// Why a thread left the CPU.
enum class ThreadState : uint8_t {
  kUnknown,
  kRunnable,
  kPreempted,
  kSleeping,
  kUninterruptible,
  kStopped,
  kTraced,
  kParked,
  kIdle,  // An idle kernel thread, Linux's I.
  kZombie,
  kDead,
  kCreated,
};

// The event's track leaves the CPU and `next` enters it. The event's stack is where the track blocked. A thread that
// is switched out twice in a row has been off the CPU since the first time.
struct Switch {
  TrackId next = TrackId::kNone;  // kNone when unknown. The idle task is a thread with `is_idle`.
  ThreadState prev_state = ThreadState::kUnknown;
  uint8_t prev_priority = 0;
  uint8_t next_priority = 0;
  bool prev_known = true;  // If false, the source only says who entered, and the event's track is `next` too.
};

// The event's track makes `woken` runnable.
struct Wakeup {
  TrackId woken = TrackId::kNone;
  uint16_t target_cpu = 0;
  uint16_t priority = 0;
};

struct Event {
  static constexpr uint16_t kNoCpu = UINT16_MAX;

  static constexpr uint8_t kHasValue = 1;       // For samples and instants: absent is not zero.
  static constexpr uint8_t kValueIsDouble = 2;  // For counters.
  static constexpr uint8_t kBindsToNext = 4;    // For flow ends.
  static constexpr uint8_t kDerived = 8;        // Made from a source event that another row stands for, so not counted.
  static constexpr uint8_t kSummary = 16;  // A slice that adds up others, such as clang's totals; profiles skip it.

  int64_t time_ns = 0;
  uint64_t value = 0;
  TypeId type = TypeId::kNone;     // Never kNone in a chunk.
  TrackId track = TrackId::kNone;  // Likewise.
  uint16_t cpu = kNoCpu;
  Kind kind = Kind::kInstant;
  uint8_t flags = 0;

  // Set by Chunk::add. `data` holds the stack, the name, the fields and the attributes, in that order.
  uint16_t depth = 0;
  uint16_t name_size = 0;
  uint32_t fields_size = 0;
  uint32_t data_size = 0;
  const char* data = nullptr;

  bool has(uint8_t flag) const { return (flags & flag) != 0; }
  int64_t signed_value() const { return static_cast<int64_t>(value); }
  int64_t end_ns() const { return saturating_add(time_ns, signed_value()); }  // Of a kComplete.
  Switch as_switch() const { return std::bit_cast<Switch>(value); }
  Wakeup as_wakeup() const { return std::bit_cast<Wakeup>(value); }

  // Leaf first.
  std::span<const FrameId> stack() const { return {reinterpret_cast<const FrameId*>(data), depth}; }
  // Valid UTF-8. When it is empty the type's name serves, except that an end is then nameless.
  std::string_view name() const { return {data + stack_bytes(), name_size}; }
  // The values of the type's fields, packed; see record_type.h.
  std::string_view fields() const { return {data + stack_bytes() + name_size, fields_size}; }
  // See attributes.h.
  std::string_view attributes() const {
    const size_t start = stack_bytes() + name_size + fields_size;
    return {data + start, data_size - start};
  }
  size_t stack_bytes() const { return depth * sizeof(FrameId); }
};
static_assert(sizeof(Event) == 48);

// The variable parts of an event.
struct EventData {
  std::span<const FrameId> stack{};
  std::string_view name{};
  std::string_view fields{};
  std::string_view attributes{};
};

inline EventData data_of(const Event& e) { return {e.stack(), e.name(), e.fields(), e.attributes()}; }

}  // namespace traceconv
