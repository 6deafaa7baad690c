#include "readers/perfetto/copy/lists.h"

#include <algorithm>

#include "converter/base/proto/proto_writer.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto::cut {
namespace {

using pftrace::CompactSched;
using pftrace::FtraceEvent;
using pftrace::FtraceEventBundle;

constexpr uint32_t kWakingFlagsColumn = 12;

void append_without(std::string_view message, uint32_t number, Buffer& to) {
  each_raw_field(message, [&](const WireField& field, std::string_view raw) {
    if (field.number != number) to.append(raw);
  });
}

void write_compact(const Packet& packet, std::string_view compact, std::span<const Item* const> items, Buffer& to) {
  ProtoWriter out(to);
  const auto write_column = [&](const WireField& column, Role role, bool is_time) {
    const auto has_role = [&](const Item& item) { return item.is_compact && item.role == role; };
    const Item* row = std::to_address(std::ranges::find_if(packet.items, has_role));
    WireReader in(column.bytes);
    uint64_t last_stamp = 0;
    out.message(column.number, [&] {
      for (const Item* item : items) {
        if (!has_role(*item)) continue;
        uint64_t value = 0;
        for (; row <= item && in.more(); ++row) value = in.varint();
        to.put_varint(is_time ? item->stamp - std::exchange(last_stamp, item->stamp) : value);
      }
    });
  };
  each_raw_field(compact, [&](const WireField& field, std::string_view raw) {
    if (field.number == CompactSched::kNames) return to.append(raw);
    if (field.number > kWakingFlagsColumn) return;
    write_column(field, field.number < CompactSched::kWakingDeltas ? Role::kSwitch : Role::kWaking,
                 field.number == CompactSched::kSwitchDeltas || field.number == CompactSched::kWakingDeltas);
  });
}

}  // namespace

void write_list(const Packet& packet, std::span<const Item* const> items, Buffer& to) {
  const bool is_bundle = packet.payload_number == pftrace::TracePacket::kFtraceEvents;
  const uint32_t list = is_bundle ? FtraceEventBundle::kEvents : packet.kind->items;
  ProtoWriter out(to);
  each_raw_field(packet.payload, [&](const WireField& field, std::string_view raw) {
    if (!is_bundle || field.number != FtraceEventBundle::kCompactSched) {
      if (field.number != list) to.append(raw);
    } else if (!items.empty() && items.back()->is_compact) {
      out.message(field.number, [&] { write_compact(packet, field.bytes, items, to); });
    }
  });
  for (const Item* item : items) {
    if (!item->is_compact) out.bytes(list, item->bytes);
  }
}

void write_moved_event(const Packet& packet, const Item& item, int64_t stamp, Buffer& to) {
  ProtoWriter out(to);
  out.number(FtraceEventBundle::kCpu, packet.cpu);
  each_raw_field(packet.payload, [&](const WireField& field, std::string_view raw) {
    if (field.number >= FtraceEventBundle::kClock && field.number <= FtraceEventBundle::kBoottimeReading)
      to.append(raw);
  });
  out.message(FtraceEventBundle::kEvents, [&] {
    out.number(FtraceEvent::kTimestamp, stamp);
    append_without(item.bytes, FtraceEvent::kTimestamp, to);
  });
}

void write_moved_item(const Packet& packet, const Item& item, Buffer& to) {
  each_raw_field(packet.payload, [&](const WireField& field, std::string_view raw) {
    const bool is_written =
        field.number == packet.kind->definitions && packet.payload_number == pftrace::TracePacket::kGpuCounters;
    if (field.number != packet.kind->items && !is_written) to.append(raw);
  });
  ProtoWriter(to).message(packet.kind->items, [&] { append_without(item.bytes, packet.kind->time, to); });
}

}  // namespace traceconv::perfetto::cut
