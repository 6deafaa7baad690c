// The bytes of the GDB remote protocol, without a socket. What a server sends is untrusted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace traceconv::capture {

constexpr size_t kMaxPacketSize = 64 << 10;

// "$payload#checksum"
std::string frame_packet(std::string_view payload);

struct Received {
  enum class Kind : uint8_t {
    kPacket,
    kGarbled,  // A packet with a wrong checksum or a bad repeat count, or one that is too long.
    kResend,   // The server asks for the last packet again.
  };
  Kind kind;
  std::string payload{};  // With repeats and escapes expanded.
};

// Passes over acknowledgements, notifications and noise.
class PacketParser {
 public:
  // Consumes `bytes` up to the end of the next item, or all of them; an item may span calls.
  std::optional<Received> next(std::string_view& bytes);

 private:
  std::optional<Received> add(char byte);
  Received finish_packet() const;

  char opener_ = 0;  // '$' or '%' inside a frame.
  std::string body_;
  std::optional<std::string> checksum_;  // Once the '#' has come.
};

// The payload of a server's packet.
struct Reply {
  std::string text;

  bool is_ok() const { return text == "OK"; }
  bool is_unsupported() const { return text.empty(); }
  bool is_error() const;
  // These two come unasked.
  bool is_stop() const;
  bool is_console_output() const;

  std::optional<std::string> bytes() const;  // Nothing unless it is pairs of hex digits.
  // The hex number after `label`, such as "PacketSize=".
  std::optional<uint64_t> number_after(std::string_view label) const;
};

}  // namespace traceconv::capture
