// Metadata, compiled: the steps that decode each part of a stream, and the fields that they yield.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "converter/ir/record_type.h"
#include "readers/ctf/metadata/metadata.h"
#include "readers/ctf/steps.h"

namespace traceconv::ctf {

// The width of the integer in each role, or 0 if there is none.
struct RoleBits {
  std::array<uint32_t, kRoleCount> bits{};

  uint32_t operator[](Role role) const { return bits[slot_of(role)]; }
};

struct EventPlan {
  std::string name;
  Steps steps;                // Of its own context and its payload.
  std::vector<Field> fields;  // Those of its packet, its header and its contexts, and then the payload's.
  size_t first_of_payload = 0;
};

struct StreamPlan {
  static constexpr uint32_t kNoEvent = UINT32_MAX;

  Steps packet_context;
  Steps event_header;
  Steps common_context;
  RoleBits roles;  // Also those of the packet header.
  ClockClass clock;

  // Indexes into Plan::events.
  std::vector<uint32_t> by_small_id;
  std::map<uint64_t, uint32_t> by_id;

  uint32_t event(uint64_t id) const {
    if (id < by_small_id.size()) return by_small_id[id];
    const auto found = by_id.find(id);
    return found == by_id.end() ? kNoEvent : found->second;
  }
};

struct Plan {
  Environment environment;
  Steps packet_header;
  RoleBits header_roles;
  std::map<uint64_t, StreamPlan> streams;
  std::vector<EventPlan> events;
  uint32_t slot_count = kRoleCount;
  size_t memory = 0;  // Roughly.

  std::string_view setting(std::string_view key) const {
    const auto found = environment.find(key);
    return found == environment.end() ? std::string_view() : found->second;
  }
};

// Throws MetadataError.
Plan compile(const Metadata& metadata);

}  // namespace traceconv::ctf
