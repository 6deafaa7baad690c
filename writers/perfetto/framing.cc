#include "writers/perfetto/framing.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/base/compression.h"
#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "writers/perfetto/packets.h"

namespace traceconv::perfetto_writer {
namespace {

using pftrace::ClockSnapshot;
using pftrace::TracePacket;

// A compressed packet must stay below 512 KB, even if its contents do not compress.
constexpr size_t kMaxPlainSize = 480'000;
constexpr int kZlibLevel = 3;
// The trace's clock when the source names none: it claims nothing that readers would act on.
constexpr uint32_t kOwnClock = ClockSnapshot::MONOTONIC_COARSE;

uint32_t clock_id(Clock clock) {
  constexpr uint32_t kIds[] = {ClockSnapshot::MONOTONIC, ClockSnapshot::MONOTONIC_RAW, ClockSnapshot::BOOTTIME,
                               ClockSnapshot::REALTIME};
  return kIds[static_cast<size_t>(clock)];
}

// Readers take ftrace's times for boottime and heap dumps' for the coarse clock. Ours are all on the trace's clock, so
// the coarse clock is made equal to it, and boottime is named only if it is that clock.
void write_clocks(const TraceInfo& info, int64_t shift_ns, ProtoWriter out) {
  const auto own = std::ranges::find(info.clocks, 0, &TraceInfo::ClockOffset::offset_ns);
  const uint32_t trace_clock = own != info.clocks.end() && shift_ns == 0 ? clock_id(own->clock) : kOwnClock;
  int64_t time_ns = 0;  // The earliest at which no clock is below 0.
  for (const auto& known : info.clocks) time_ns = std::max(time_ns, saturating_sub(shift_ns, known.offset_ns));

  const auto write_reading = [&](uint32_t id, int64_t reading_ns) {
    out.message(ClockSnapshot::kClocks, [&] {
      out.number(pftrace::ClockReading::kClockId, id);
      out.number(pftrace::ClockReading::kTimestamp, reading_ns);
    });
  };
  out.message(TracePacket::kClockSnapshot, [&] {
    out.number(ClockSnapshot::kTraceClock, trace_clock);
    write_reading(trace_clock, time_ns);
    if (trace_clock != kOwnClock) write_reading(kOwnClock, time_ns);
    for (const auto& known : info.clocks) {
      if (clock_id(known.clock) == trace_clock || known.clock == Clock::kBoottime) continue;
      write_reading(clock_id(known.clock), saturating_add(saturating_sub(time_ns, shift_ns), known.offset_ns));
    }
  });
}

// The format has only flat entries, so nested ones get keys like "a.b".
void write_metadata(const std::string& key, const Value& value, ProtoWriter out) {
  using pftrace::ChromeMetadata;
  if (value.kind >= ValueKind::kArray) {
    size_t index = 0;
    for (ValueReader in(value.bytes); in.more(); ++index) {
      const std::string inner = value.kind == ValueKind::kObject ? std::string(in.key()) : std::to_string(index);
      write_metadata(std::string(cut_utf8(key, 256)).append(".").append(inner), in.value(), out);
    }
    return;
  }
  write_packet(out, kEventSequence, [&] {
    out.message(TracePacket::kChromeEvents, [&] {
      out.message(pftrace::ChromeEvents::kMetadata, [&] {
        out.bytes(ChromeMetadata::kName, key);
        if (value.kind == ValueKind::kNull) return out.bytes(ChromeMetadata::kJsonValue, "null");
        if (value.kind == ValueKind::kBool) return out.number(ChromeMetadata::kBoolValue, value.bits);
        if (value.kind < ValueKind::kDouble) return out.number(ChromeMetadata::kIntValue, value.bits);
        if (value.kind == ValueKind::kBytes) return out.bytes(ChromeMetadata::kStringValue, to_hex(value.bytes));
        if (value.kind != ValueKind::kDouble) return out.bytes(ChromeMetadata::kStringValue, value.bytes);
        out.bytes(ChromeMetadata::kStringValue, fmt::format("{}", value.as_double()));
      });
    });
  });
}

}  // namespace

void write_opening(const TraceInfo& info, int64_t shift_ns, Buffer& packets) {
  ProtoWriter out(packets);
  write_packet(out, kEventSequence, [&] { write_clocks(info, shift_ns, out); });
  for (AttributeReader in(info.attributes); in.more();) {
    const Attribute attribute = in.next();
    if (attribute.kind == AttributeKind::kArg) write_metadata(std::string(attribute.key), attribute.value, out);
  }
}

void compress_packets(std::string_view packets, Buffer& to) {
  Buffer packed;
  while (!packets.empty()) {
    size_t size = 0;
    while (size < packets.size()) {
      const char* at = packets.data() + size + 1;
      const uint64_t body = load_trusted_varint(at);
      const size_t end = at - packets.data() + body;
      if (end > kMaxPlainSize && size != 0) break;
      size = end;
    }
    if (size > kMaxPlainSize) {
      to.append(packets.substr(0, size));
    } else {
      packed.clear();
      compress(Codec::kZlib, kZlibLevel, packets.substr(0, size), packed);
      ProtoWriter out(to);
      out.message(pftrace::Trace::kPacket, [&] { out.bytes(TracePacket::kZlibPackets, packed.view()); });
    }
    packets.remove_prefix(size);
  }
}

}  // namespace traceconv::perfetto_writer
