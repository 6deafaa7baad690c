#include "readers/ctf/metadata/metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "converter/base/bytes.h"
#include "converter/base/text/text.h"

namespace traceconv::ctf {
namespace {

constexpr std::string_view kLittleMetadataMagic = "\x57\x1d\xd1\x75";
constexpr std::string_view kBigMetadataMagic = "\x75\xd1\x1d\x57";

bool is_in_packets(std::string_view bytes) {
  return bytes.starts_with(kLittleMetadataMagic) || bytes.starts_with(kBigMetadataMagic);
}

std::string join_packets(std::string_view bytes) {
  constexpr size_t kContentBitsAt = 24, kPacketBitsAt = 28, kSchemesAt = 32, kMajorAt = 35, kHeaderBitsAt = 40;
  constexpr size_t kShortHeader = 37, kLongHeader = 44;
  std::string text;
  for (size_t at = 0; at < bytes.size();) {
    const std::string_view packet = bytes.substr(at);
    const auto fault = [&](std::string_view cause) { return MetadataError{fmt::format("byte {}: {}", at, cause)}; };
    if (packet.size() < kShortHeader || !is_in_packets(packet)) throw fault("expected a packet of metadata");
    const auto size_at = [&](size_t offset) -> size_t {
      const auto bits = load<uint32_t>(&packet[offset]);
      return (packet.starts_with(kBigMetadataMagic) ? __builtin_bswap32(bits) : bits) / 8;
    };
    // LTTng keeps the short header for CTF 2.
    const bool is_long = packet[kMajorAt] == 2 && packet.size() >= kLongHeader && size_at(kHeaderBitsAt) == kLongHeader;
    const size_t header = is_long ? kLongHeader : kShortHeader;
    const size_t content = size_at(kContentBitsAt);
    if (packet[kSchemesAt] != 0 || packet[kSchemesAt + 1] != 0) throw fault("the metadata is compressed or encrypted");
    if (content < header || content > size_at(kPacketBitsAt)) throw fault("a packet of metadata has impossible sizes");
    if (content > packet.size()) throw fault("a packet of metadata is cut short");
    text += packet.substr(header, content - header);
    at += size_at(kPacketBitsAt);
  }
  return text;
}

}  // namespace

void Declarations::count(size_t declarations) {
  count_ += declarations;
  if (count_ > kMaxDeclarations)
    throw MetadataError{fmt::format("it declares more than {} types, fields and labels", kMaxDeclarations)};
}

FieldClassPtr Declarations::add(FieldClass type) {
  count();
  if (!std::has_single_bit(type.align)) throw MetadataError{"an alignment is no power of two"};
  for (const Member& member : type.members) {
    type.depth = std::max(type.depth, member.type->depth + 1);
    if (type.kind == FieldClass::kStruct || type.kind == FieldClass::kArray)
      type.align = std::max(type.align, member.type->align);
  }
  if (type.depth > kMaxTypeDepth) throw MetadataError{fmt::format("types are nested more than {} deep", kMaxTypeDepth)};
  return std::make_shared<const FieldClass>(std::move(type));
}

int64_t ClockClass::to_ns(uint64_t cycles) const {
  constexpr int64_t kSecond = 1'000'000'000;
  // Each is rounded down by itself, as babeltrace2 does it.
  const auto in_ns = [this](__int128_t count) { return frequency == kSecond ? count : count * kSecond / frequency; };
  const __int128_t ns = in_ns(offset_cycles) + in_ns(cycles);
  return static_cast<int64_t>(std::clamp<__int128_t>(ns + __int128_t{offset_seconds} * kSecond, kInt64Min, kInt64Max));
}

bool is_metadata(std::string_view head) {
  return is_in_packets(head) || head.starts_with("/* CTF 1.") ||
         (head.starts_with('\x1e') && head.find("\"preamble\"") != std::string_view::npos);
}

Metadata parse_metadata(std::string_view bytes) {
  std::string joined;
  if (is_in_packets(bytes)) bytes = joined = join_packets(bytes);
  return trim(bytes).starts_with('\x1e') ? parse_fragments(bytes) : parse_tsdl(bytes);
}

}  // namespace traceconv::ctf
