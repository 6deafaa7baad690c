// Most packets of a large trace hold a track event and little else. Workers decode what they can of these without
// knowing the sequence's state, which leaves the ordered thread a few lookups for each.
#pragma once

#include <vector>

#include "readers/perfetto/annotations.h"

namespace traceconv::perfetto {

struct Outline {
  enum Flag : uint8_t {
    kIsEvent = 1,  // Without it, only the packet's place is known, and it is to be read from its bytes.
    kNeedsState = 2,
    kHasTimestamp = 4,
    kHasCategory = 8,
    kHasName = 16,
    kHasTrack = 32,
    kHasExtraValue = 64,
  };
  bool has(Flag flag) const { return (flags & flag) != 0; }

  uint64_t timestamp = 0;
  uint64_t track_uuid = 0;
  uint64_t extra_value = 0;
  uint32_t sequence_id = 0;
  uint32_t category_iid = 0;
  uint32_t name_iid = 0;
  uint32_t packet_start = 0;  // Among the bytes that were outlined; its header is included.
  uint32_t rest_size = 0;
  uint8_t type = 0;
  uint8_t clock = 0;  // 0 is the sequence's.
  uint8_t flags = 0;
};

// One of an event's other fields.
struct RestItem {
  enum class Form : uint8_t {
    kField,  // As it is in the input.
    kArg,    // Packed attributes.
    kValue,  // The packed value of an argument whose name is interned.
  };
  // The bytes follow it.
  Form form;
  uint32_t name_iid;
  uint32_t size;
};

struct Outlines {
  std::vector<Outline> packets;
  Buffer rest;  // Each packet's RestItems, in the order of its fields.
};

// Each worker has its own.
class Outliner final : Annotations::Surroundings {
 public:
  explicit Outliner(bool wants_args) : wants_args_(wants_args) {}

  // `packets` are whole, and have their headers.
  void outline(std::string_view packets, Outlines& to);

 private:
  bool outline_packet(std::string_view packet, Outline& outline);
  bool outline_event(std::string_view event, Outline& outline);
  bool add_annotation(std::string_view annotation);
  void add_flows(const WireField& field);
  void add_field(std::string_view field);

  std::string_view interned(Table /*table*/, uint64_t /*iid*/) override {
    needs_state_ = true;
    return {};
  }
  void write_message(std::string_view /*type_name*/, std::string_view /*message*/, size_t /*depth*/) override {
    needs_state_ = true;
  }
  void lose_field(uint32_t /*number*/) override { needs_state_ = true; }

  const bool wants_args_;
  bool needs_state_ = false;
  Buffer rest_;
  Annotations annotations_{*this, rest_};
};

}  // namespace traceconv::perfetto
