// Walks the packets and events of one stream file, and steps over what is damaged.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "converter/ir/event.h"
#include "readers/ctf/files.h"
#include "readers/ctf/plan.h"

namespace traceconv::ctf {

constexpr uint64_t kMaxCpus = 16384;  // Far above any machine.

bool starts_with_packet_magic(std::string_view bytes);

struct Packet {
  const StreamPlan* stream = nullptr;
  uint64_t stream_class = 0;
  std::optional<uint64_t> instance;
  std::optional<uint64_t> sequence;
  uint64_t discarded = 0;  // A running total, which wraps.
  uint16_t cpu = Event::kNoCpu;
};

class StreamCursor {
 public:
  // All that is needed to read on from an event.
  struct Position {
    uint64_t packet_offset = 0;
    uint64_t bit = 0;
    uint64_t clock = 0;
    bool is_checked = false;  // The rest of the packet is known to decode.
  };
  struct Fault {
    enum Kind : uint8_t { kCutShort, kDamaged, kUnknownEvent };
    Kind kind = kDamaged;
    uint64_t offset = 0;
    std::string cause;
  };
  enum class Found : uint8_t { kEvent, kPacket, kFault, kEnd };

  // It reads `read_size` bytes at a time.
  StreamCursor(const TraceFile& file, const Plan& plan, size_t read_size)
      : file_(file), plan_(plan), read_size_(read_size), runner_(plan.slot_count) {}

  // Appends an event's fields to `fields`. After a fault it goes on at the next packet.
  Found next(Buffer& fields);
  // To a position() that another cursor had.
  void seek(const Position& position);

  Position position() const { return {packet_offset_, runner_.bit, runner_.clock, is_checked_}; }  // In a packet.
  uint64_t offset() const { return packet_offset_ + runner_.bit / 8; }
  const Packet& packet() const { return packet_; }
  const Fault& fault() const { return fault_; }
  uint32_t event() const { return event_; }  // An index into Plan::events.
  int64_t time_ns() const { return packet_.stream->clock.to_ns(runner_.clock); }

 private:
  template <typename Decode>
  bool with_enough_bytes(const Decode& decode);
  void fill_window(uint64_t offset, uint64_t size);
  void show_window();
  bool has_event() const;
  bool read_event(Buffer& fields);
  bool rest_decodes();
  bool open_packet(uint64_t offset);
  bool read_packet_start();
  bool take_sizes();
  uint64_t find_packet(uint64_t from);
  bool fail(Fault::Kind kind, uint64_t offset, std::string cause);

  const TraceFile& file_;
  const Plan& plan_;
  const size_t read_size_;
  StepRunner runner_;
  Buffer window_;
  uint64_t window_offset_ = 0;

  bool is_in_packet_ = false;
  bool is_checked_ = false;
  uint64_t packet_offset_ = 0;
  uint64_t packet_size_ = 0;  // As its context says, or that of the last good packet.
  uint64_t content_bits_ = 0;
  uint64_t next_offset_ = 0;
  uint64_t end_clock_ = 0;
  Packet packet_;
  Buffer packet_fields_;
  uint32_t event_ = 0;
  Fault fault_;
};

}  // namespace traceconv::ctf
