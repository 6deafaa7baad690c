// Payloads that hold many events, with only some of them. Each function appends a payload to `to`.
#pragma once

#include "converter/base/buffer.h"
#include "readers/perfetto/copy/packets.h"

namespace traceconv::perfetto::cut {

// An ftrace bundle or a list. `items` are the packet's, in their order.
void write_list(const Packet& packet, std::span<const Item* const> items, Buffer& to);

// A bundle with one plain event, at another time.
void write_moved_event(const Packet& packet, const Item& item, int64_t stamp, Buffer& to);

// A list with one item, which takes the time of its packet.
void write_moved_item(const Packet& packet, const Item& item, Buffer& to);

}  // namespace traceconv::perfetto::cut
