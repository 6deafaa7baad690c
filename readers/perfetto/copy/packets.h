// What a copy knows of a packet without its sequence's state: enough to place each of its events in time.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "converter/base/proto/wire_reader.h"
#include "readers/perfetto/clocks.h"

namespace traceconv::perfetto::cut {

// What an event means to the edges of a part.
enum class Role : uint8_t {
  kPoint,
  kTimeless,  // Later events need it, so it is in every part.
  kValue,     // It holds until the next one with its key.
  kBegin,     // These two nest by key.
  kEnd,
  kComplete,  // A slice of `value` nanoseconds.
  kSwitch,    // These three are about the thread `key`. A switch's `value` is the state of the thread that leaves.
  kWaking,
  kBlockedReason,
  kCall,  // Binder: `key` is the transaction, and `value` the process that it goes to.
  kOneWayCall,
  kReply,
  kReceipt,
};

// One event of a packet.
struct Item {
  static constexpr int32_t kNobody = -1;

  std::string_view bytes{};  // Its message; empty in a compact bundle.
  std::string_view name{};   // Of the thread that enters, wakes or is created.
  int64_t stamp = 0;         // The time as it is written. 0 if it has that of its packet.
  int64_t time_ns = kNoTime;
  uint64_t key = 0;
  int64_t value = 0;
  int32_t tid = kNobody;  // That wrote an ftrace event.
  int32_t pid = kNobody;  // If the event says so.
  uint32_t kind = 0;      // The field number of an ftrace event.
  int16_t priority = 0;
  Role role = Role::kPoint;
  bool is_compact = false;
};

// How the events of a payload are laid out.
struct PayloadKind {
  enum class Form : uint8_t {
    kUnknown,
    kDefinition,
    kSingle,  // It is one event, at the packet's time.
    kList,    // Its events are the field `items`.
    kSpecial,
  };

  uint32_t number = 0;
  Form form = Form::kUnknown;
  bool is_system_wide = false;  // It says nothing of any one process.
  Role role = Role::kPoint;
  uint32_t items = 0;
  uint32_t definitions = 0;  // A field beside the items that later packets need.
  uint32_t key = 0;          // These are fields of an item.
  uint32_t pid = 0;
  uint32_t time = 0;
  uint32_t clock = 0;  // Of `time`, with its unit.
  int64_t unit_ns = 1;
};

// Field numbers that the schema does not name.
constexpr uint32_t kServiceEventPayload = 69;
constexpr uint32_t kBinderBufferKind = 323;  // An ftrace event. Its item's `key` is the transaction.

struct Packet {
  std::string_view bytes{};
  std::string_view payload{};
  const PayloadKind* kind = nullptr;
  const char* error = nullptr;  // Why it cannot be decoded.
  uint32_t start = 0;           // In its run.
  uint32_t item_count = 0;
  uint32_t payload_number = 0;
  uint32_t sequence_id = 0;
  uint32_t clock = 0;
  uint32_t cpu = 0;
  uint64_t timestamp = 0;
  uint64_t track = 0;
  int64_t to_boottime_ns = 0;
  bool has_timestamp = false;
  bool has_clock = false;  // Its own, and not the sequence's default.
  bool has_track = false;
  bool has_machine = false;
  bool clears = false;
  bool needs_state = false;
  bool follows_loss = false;
  bool changes_state = false;
  bool defines = false;  // Beside its events.
  bool lost_events = false;
  bool is_legacy = false;   // A track event with a phase, or with times in microseconds.
  bool has_values = false;  // A track event with counter values.
  char phase = 0;

  // The walker adds these.
  bool is_incremental = false;
  uint64_t number = 0;
  int64_t time_ns = kNoTime;
  std::span<Item> items{};

  // Ids ascend through the input, and are even.
  uint64_t id_of(const Item& item) const { return first_id() + 2 * static_cast<uint64_t>(&item - items.data()); }
  uint64_t first_id() const { return number * 2 * kMaxItems; }
  static constexpr uint64_t kMaxItems = 1 << 20;
};

// How much of ftrace bundles is decoded.
enum class Detail : uint8_t { kNothing, kPlainEvents, kTimes, kAll };

// Appends the packet's items. Damage sets `error`.
Packet decode_packet(std::string_view bytes, Detail detail, std::vector<Item>& items);

// Plain events come first, then compact switches, then compact wakings.
void decode_bundle(Packet& packet, Detail detail, std::vector<Item>& items);

// Whether the kind of ftrace event is about CPUs and who runs on them.
bool is_scheduling(uint32_t kind);

// Calls `use` with each field, and with its bytes from the tag on.
template <typename Use>
void each_raw_field(std::string_view message, Use use) {
  for (WireReader in(message); in.more();) {
    const char* start = in.position();
    const WireField field = in.next();
    use(field, std::string_view(start, in.position()));
  }
}

inline Item& add_item(Packet& packet, std::vector<Item>& items) {
  if (++packet.item_count == Packet::kMaxItems) throw MalformedMessage("a packet has more than a million events");
  return items.emplace_back();
}

}  // namespace traceconv::perfetto::cut
