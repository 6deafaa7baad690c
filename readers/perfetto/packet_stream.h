#pragma once

#include <optional>
#include <string_view>

#include "converter/base/buffer.h"
#include "converter/base/compression.h"
#include "converter/base/input.h"
#include "converter/base/proto/wire_reader.h"
#include "converter/ir/losses.h"

namespace traceconv::perfetto {

// How many packets follow one another at the start of `bytes`, up to `limit`. Strict, for telling them from other data.
struct PacketRun {
  size_t packets = 0;
  bool at_end = false;  // The bytes end with the last of them,
  bool is_cut = false;  // or inside what may be one more.
};
PacketRun count_packets(std::string_view bytes, size_t limit);

// The packets of a seekable input, in order. It reports damage, and goes on at the next packet that it can find.
class PacketStream {
 public:
  static constexpr size_t kMaxRunSize = 256 << 10;  // Unless it is a single packet.

  PacketStream(const Input& input, Losses& losses) : input_(input), losses_(losses) {}

  // False at the end. The packet is valid until the next call.
  bool next(std::string_view& packet) {
    // Most packets are short enough for a length of one byte.
    if (rest_.size() >= 2 + 0x80 && rest_[0] == kPacketTag && (rest_[1] & 0x80) == 0) {
      packet = take(2, static_cast<uint8_t>(rest_[1]));
      return true;
    }
    const std::optional<std::string_view> found = next_slowly();
    packet = found.value_or(std::string_view());
    return found.has_value();
  }

  // The next packets that follow one another, with their headers; empty at the end. Valid until the next call.
  std::string_view next_run();

  // Of the current packet, or of the first of a run.
  Place place() const { return input_.place(packet_offset_); }

 private:
  static constexpr char kPacketTag = 0x0a;

  uint64_t offset() const { return window_end_ - rest_.size(); }
  std::string_view take(size_t header_size, size_t size) {
    packet_offset_ = offset();
    const std::string_view packet(rest_.data() + header_size, size);
    rest_.remove_prefix(header_size + size);
    return packet;
  }
  std::optional<std::string_view> next_slowly();
  void fill(size_t size);
  void skip_damage(bool looks_cut, std::string_view cause = {});

  const Input& input_;
  Losses& losses_;
  Buffer window_;
  std::string_view rest_;  // The part of the window that is not yet read.
  uint64_t window_end_ = 0;
  uint64_t packet_offset_ = 0;
};

// The packets inside compressed ones.
class UnpackedPackets {
 public:
  explicit UnpackedPackets(Losses& losses) : losses_(losses) {}

  // Makes the packets in `packed` the next ones. `place` is that of the outermost packet. Throws MalformedMessage.
  void unpack(Codec codec, std::string_view packed, Place place);
  // False when all are read. The packet is valid until the next call.
  bool next(std::string_view& packet) { return depth_ != 0 && next_slowly(packet); }

 private:
  static constexpr size_t kMaxDepth = 2;

  struct Level {
    Buffer bytes;
    WireReader packets{{}};
  };

  bool next_slowly(std::string_view& packet);

  Losses& losses_;
  Place place_;
  std::array<Level, kMaxDepth> levels_;
  size_t depth_ = 0;
  size_t size_ = 0;  // Of all that came out of the outermost packet.
};

// A second reader of the same input, for definitions that a trace gives after the events that need them.
// It only moves forward, so all searches together cost at most one pass.
class Lookahead {
 public:
  // Finds payloads of that field number, in packets of at least `min_size` bytes, of one machine or of any.
  Lookahead(const Input& input, uint32_t payload, size_t min_size = 0, std::optional<uint32_t> machine = {})
      : packets_(input, ignored_), payload_(payload), min_size_(min_size), machine_(machine) {}

  // Calls `use` with the next such payload. False at the end of the input. Damage is left to the main pass to report.
  template <typename Use>
  bool advance(Use use) {
    const std::optional<std::string_view> payload = next();
    try {
      if (payload) use(*payload);
    } catch (const MalformedMessage&) {
      return true;
    }
    return payload.has_value();
  }

 private:
  std::optional<std::string_view> next();
  std::optional<std::string_view> search(std::string_view packet);

  Losses ignored_;
  PacketStream packets_;
  UnpackedPackets unpacked_{ignored_};
  uint32_t payload_;
  size_t min_size_;
  std::optional<uint32_t> machine_;
};

}  // namespace traceconv::perfetto
