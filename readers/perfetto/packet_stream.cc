#include "readers/perfetto/packet_stream.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/ir/limits.h"
#include "readers/perfetto/losses.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::TracePacket;

constexpr size_t kWindowSize = 256 << 10;
constexpr size_t kMaxHeaderSize = 1 + kMaxVarintSize;
// After damage, this many packets in a row, within this many bytes, are taken for a true boundary.
constexpr size_t kResumePackets = 3;
constexpr size_t kResumeSpan = 2 << 20;

// Reads a varint off the front, without throwing: the search for a packet fails at most bytes.
std::optional<uint64_t> try_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < std::min(bytes.size(), kMaxVarintSize); ++i) {
    value |= uint64_t{static_cast<uint8_t>(bytes[i]) & 0x7fU} << (7 * i);
    if ((bytes[i] & 0x80) != 0) continue;
    bytes.remove_prefix(i + 1);
    return value;
  }
  return std::nullopt;
}

// Whether a field that only packets have, with that wire type, is this one.
bool is_telltale(uint64_t number, WireType type) {
  if (type == WireType::kVarint) return number == TracePacket::kSequenceId;
  return number == TracePacket::kTrackEvent || number >= 33;
}

// Whether the body has a few fields, all of the types that a packet's have. With `must_tell`, one has to be a telltale.
bool looks_like_packet(std::string_view body, bool must_tell) {
  constexpr int kMaxFields = 16;
  bool told = false;
  for (int fields = 0; !body.empty(); ++fields) {
    const std::optional<uint64_t> tag = try_varint(body);
    const std::optional<uint64_t> value = try_varint(body);
    if (fields == kMaxFields || !tag || !value || *tag < 8 || *tag >> 3 >= 2000) return false;
    const auto type = static_cast<WireType>(*tag & 7);
    const uint64_t number = *tag >> 3;
    if (type == WireType::kSized && *value <= body.size()) {
      if (number == TracePacket::kTimestamp || number == TracePacket::kSequenceId) return false;
      body.remove_prefix(*value);
    } else if (type != WireType::kVarint || number <= TracePacket::kProcessTree) {
      return false;
    }
    told = told || is_telltale(number, type);
  }
  return told || !must_tell;
}

PacketRun count_run(std::string_view bytes, size_t limit, bool must_tell) {
  PacketRun run;
  for (; run.packets < limit && bytes.starts_with('\x0a'); ++run.packets) {
    bytes.remove_prefix(1);
    const std::optional<uint64_t> size = try_varint(bytes);
    if (!size || *size > bytes.size()) {
      run.is_cut = size ? *size <= kMaxRecordSize : bytes.size() < kMaxVarintSize;
      return run;
    }
    if (!looks_like_packet(bytes.substr(0, *size), must_tell)) return run;
    bytes.remove_prefix(*size);
  }
  run.at_end = bytes.empty();
  return run;
}

}  // namespace

PacketRun count_packets(std::string_view bytes, size_t limit) { return count_run(bytes, limit, false); }

std::optional<std::string_view> PacketStream::next_slowly() {
  for (fill(kMaxHeaderSize); !rest_.empty(); fill(kMaxHeaderSize)) {
    std::string_view body = rest_.substr(1);
    const std::optional<uint64_t> size = try_varint(body);
    const size_t header_size = rest_.size() - body.size();
    if (rest_[0] != kPacketTag) {
      skip_damage(false);
    } else if (size && *size > kMaxRecordSize) {
      skip_damage(false, "a packet claims more than 64 MiB; ");
    } else if (!size || *size > input_.size() - offset() - header_size) {
      skip_damage(true);
    } else {
      fill(header_size + *size);
      return take(header_size, *size);
    }
  }
  return std::nullopt;
}

std::string_view PacketStream::next_run() {
  std::string_view packet;
  if (!next(packet)) return {};
  const char* const start = rest_.data() - (offset() - packet_offset_);
  const char* at = rest_.data();
  const char* const end = at + std::min(rest_.size(), kMaxRunSize - std::min<size_t>(kMaxRunSize, at - start));
  while (end - at > 8 && *at == kPacketTag) {
    const char* body = at + 2;
    uint64_t size = static_cast<uint8_t>(at[1]);
    if ((size >= 0x80 && !load_short_varint(--body, size)) || size > static_cast<uint64_t>(end - body)) break;
    at = body + size;
  }
  rest_.remove_prefix(at - rest_.data());
  return {start, at};
}

// Makes rest_ at least `size` bytes long, unless the input ends first.
void PacketStream::fill(size_t size) {
  if (rest_.size() >= size || window_end_ == input_.size()) return;
  window_.drop_front(window_.size() - rest_.size());
  window_end_ += input_.read_at(window_end_, window_, std::max(size - rest_.size(), kWindowSize));
  rest_ = window_.view();
}

// A length that runs past the end is a cut only if no packets follow.
void PacketStream::skip_damage(bool looks_cut, std::string_view cause) {
  const uint64_t start = offset();
  do {
    rest_.remove_prefix(1);
    fill(kResumeSpan);
    const PacketRun run = count_run(rest_, kResumePackets, true);
    if (run.packets == kResumePackets || (run.packets > 0 && run.at_end)) break;
  } while (!rest_.empty());
  if (looks_cut && rest_.empty()) return losses_.add(kCutShort, input_.place(start));
  losses_.add(kHole, input_.place(start), 1, fmt::format("{}{} bytes were skipped", cause, offset() - start));
}

void UnpackedPackets::unpack(Codec codec, std::string_view packed, Place place) {
  if (depth_ == kMaxDepth) throw MalformedMessage("compressed packets are nested more than 2 deep");
  if (depth_ == 0) size_ = 0;
  place_ = place;
  Level& level = levels_[depth_];
  level.bytes.clear();
  try {
    decompress(codec, packed, kMaxRecordSize - size_, place, level.bytes);
  } catch (const InputError& error) {
    size_ = kMaxRecordSize;
    return losses_.add(kBadPacket, place, 1, error.cause());
  }
  size_ += level.bytes.size();
  level.packets = WireReader(level.bytes.view());
  ++depth_;
}

bool UnpackedPackets::next_slowly(std::string_view& packet) {
  for (; depth_ > 0; --depth_) {
    WireReader& packets = levels_[depth_ - 1].packets;
    if (!packets.more()) continue;
    try {
      const WireField field = packets.next();
      packet = field.bytes;
      if (field.number == pftrace::Trace::kPacket && field.type == WireType::kSized) return true;
    } catch (const MalformedMessage&) {  // Reported below.
    }
    losses_.add(kBadPacket, place_, 1, "a compressed packet holds something other than whole packets");
  }
  return false;
}

std::optional<std::string_view> Lookahead::next() {
  for (std::string_view packet; unpacked_.next(packet) || packets_.next(packet);) {
    if (packet.size() < min_size_) continue;
    if (const std::optional<std::string_view> payload = search(packet)) return payload;
  }
  return std::nullopt;
}

std::optional<std::string_view> Lookahead::search(std::string_view packet) {
  try {
    for (WireReader in(packet); in.more();) {
      const WireField field = in.next();
      if (field.number == payload_) {
        uint32_t machine = 0;
        each_field(packet, TracePacket::kMachineId,
                   [&](const WireField& id) { machine = static_cast<uint32_t>(id.value); });
        return machine_.value_or(machine) == machine ? std::optional(field.bytes) : std::nullopt;
      }
      if (field.number == TracePacket::kTrackEvent) break;  // A packet has one payload.
      const bool is_zlib = field.number == TracePacket::kZlibPackets;
      if (is_zlib || field.number == TracePacket::kZstdPackets) {
        unpacked_.unpack(is_zlib ? Codec::kZlib : Codec::kZstd, field.bytes, packets_.place());
        break;
      }
    }
  } catch (const MalformedMessage&) {  // The main pass reports it.
  }
  return std::nullopt;
}

}  // namespace traceconv::perfetto
