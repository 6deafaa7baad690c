#pragma once

#include <string>
#include <string_view>

#include "converter/ir/reader.h"
#include "readers/perfetto/clocks.h"
#include "readers/perfetto/losses.h"
#include "readers/perfetto/packet_stream.h"
#include "readers/perfetto/sequence.h"

namespace traceconv::perfetto {

// Keeps the flows and async operations of two machines apart. The host's keys stay as they are.
inline uint64_t key_of_machine(uint64_t key, uint32_t machine) { return machine == 0 ? key : hash_pair(key, machine); }

// What the decoders of all payloads of one machine share.
struct Context {
  Context(const Input& source, TraceBuilder& builder, uint32_t machine_id)
      : input(source), trace(builder), machine(machine_id), clocks(builder.budget) {}

  Lookahead look_ahead(uint32_t payload) const { return {input, payload, 0, machine}; }
  uint64_t flow_key(uint64_t id) const { return key_of_machine(id, machine); }

  Place place() const { return input.place(packet_offset); }

  // Both count a loss at the current packet.
  void lose(const LossKind& kind, uint64_t count = 1) { trace.losses.add(kind, place(), count); }
  void lose(const LossKind& kind, std::string_view name, uint64_t count = 1) {
    trace.losses.add_named(kind, name, count, place());
  }
  // Counts it as "WHAT NUMBER".
  void lose_numbered(const LossKind& kind, std::string_view what, uint64_t number) {
    lose(kind, std::string(what).append(" ").append(std::to_string(number)));
  }

  // An interned text or message. One that is not defined is empty, and counted.
  std::string_view look_up(Sequence& sequence, Table table, uint64_t iid) {
    if (const InternedData::Entry* entry = sequence.state.interned.find(table, iid)) {
      return sequence.state.interned[*entry];
    }
    if (iid != 0) lose(kMissingDefinition, "interned data");
    return {};
  }

  const Input& input;
  TraceBuilder& trace;
  const uint32_t machine;      // 0 is the host.
  uint64_t packet_offset = 0;  // Of the current packet, or of the compressed one around it.
  Clocks clocks;
};

}  // namespace traceconv::perfetto
