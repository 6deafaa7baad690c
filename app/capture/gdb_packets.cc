#include "app/capture/gdb_packets.h"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "converter/base/text/from_hex.h"

namespace traceconv::capture {
namespace {

constexpr int kRepeatBias = 29;  // "0* " is "0000": a space, 32, adds three.
constexpr char kEscapeMask = 0x20;

char checksum_of(std::string_view body) {
  unsigned sum = 0;
  for (const char byte : body) sum += static_cast<uint8_t>(byte);
  return static_cast<char>(sum);
}

std::optional<std::string> expand(std::string_view body) {
  std::string payload;
  for (size_t i = 0; i < body.size() && payload.size() <= kMaxPacketSize; ++i) {
    const char byte = body[i];
    if (byte != '*' && byte != '}') {
      payload.push_back(byte);
    } else if (++i == body.size()) {
      return std::nullopt;
    } else if (byte == '}') {
      payload.push_back(static_cast<char>(body[i] ^ kEscapeMask));
    } else {
      const int repeats = static_cast<uint8_t>(body[i]) - kRepeatBias;
      if (payload.empty() || repeats < 0) return std::nullopt;
      payload.append(static_cast<size_t>(repeats), payload.back());
    }
  }
  if (payload.size() > kMaxPacketSize) return std::nullopt;
  return payload;
}

}  // namespace

std::string frame_packet(std::string_view payload) {
  return fmt::format("${}#{:02x}", payload, static_cast<uint8_t>(checksum_of(payload)));
}

std::optional<Received> PacketParser::next(std::string_view& bytes) {
  std::optional<Received> item;
  for (; !item && !bytes.empty(); bytes.remove_prefix(1)) item = add(bytes.front());
  return item;
}

std::optional<Received> PacketParser::add(char byte) {
  if (byte == '$' || (byte == '%' && opener_ == 0)) {
    opener_ = byte;
    body_.clear();
    checksum_.reset();
  } else if (opener_ == 0) {
    if (byte == '-') return Received{Received::Kind::kResend};
  } else if (checksum_) {
    checksum_->push_back(byte);
    if (checksum_->size() == 2 && std::exchange(opener_, 0) == '$') return finish_packet();
  } else if (byte == '#') {
    checksum_.emplace();
  } else if (body_.size() <= kMaxPacketSize) {
    body_.push_back(byte);
  }
  return std::nullopt;
}

Received PacketParser::finish_packet() const {
  if (body_.size() <= kMaxPacketSize && from_hex(*checksum_) == std::string(1, checksum_of(body_))) {
    if (std::optional<std::string> payload = expand(body_)) return {Received::Kind::kPacket, std::move(*payload)};
  }
  return {Received::Kind::kGarbled};
}

// Memory may start with an E too, but has an even number of digits.
bool Reply::is_error() const { return text.starts_with('E') && !bytes(); }

bool Reply::is_stop() const {
  return text.size() >= 3 && (text.front() == 'S' || text.front() == 'T') && from_hex(text.substr(1, 2));
}

bool Reply::is_console_output() const { return text.starts_with('O') && from_hex(text.substr(1)); }

std::optional<std::string> Reply::bytes() const { return from_hex(text); }

std::optional<uint64_t> Reply::number_after(std::string_view label) const {
  const size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  uint64_t number = 0;
  const auto parsed = std::from_chars(text.data() + at + label.size(), text.data() + text.size(), number, 16);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

}  // namespace traceconv::capture
