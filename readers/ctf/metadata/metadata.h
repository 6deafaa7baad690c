// What a trace's metadata declares, in one form for both of its languages.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace traceconv::ctf {

// docs/formats/ctf.md states them.
constexpr size_t kMaxMetadataSize = size_t{16} << 20;
constexpr size_t kMaxDeclarations = 200'000;  // Of types, members and labels; and of fields, once aliases are expanded.
constexpr uint32_t kMaxTypeDepth = 60;

// Why metadata cannot be used. The caller adds the file's name.
struct MetadataError {
  std::string cause;
};

// The parts of a packet and of an event, in the order in which they are stored.
enum class Scope : uint8_t { kPacketHeader, kPacketContext, kEventHeader, kCommonContext, kEventContext, kPayload };

// What an integer means to the decoder.
enum class Role : uint8_t {
  kNone,
  kMagic,
  kStreamClass,
  kStreamInstance,
  kContentBits,
  kPacketBits,
  kSequence,
  kDiscarded,
  kEndTime,
  kEventClass,
  kCpu,
  kTime,
};
constexpr uint32_t kRoleCount = static_cast<uint32_t>(Role::kTime) + 1;

// Inclusive. A negative bound is in two's complement.
struct Range {
  uint64_t low = 0;
  uint64_t high = 0;

  bool holds(uint64_t value) const { return value - low <= high - low; }
};

struct Label {
  std::string name;
  Range range;
};

// Where an earlier field is: a length, or what chooses a variant's option.
struct Location {
  std::optional<Scope> origin;
  std::vector<std::string> path;  // An empty step goes up.
};

struct FieldClass;
using FieldClassPtr = std::shared_ptr<const FieldClass>;

struct Member {
  std::string name;
  FieldClassPtr type;
  std::vector<Range> ranges{};  // Of an option. Without any, the label of its name chooses it.
};

enum class ByteOrder : uint8_t { kOfTrace, kLittle, kBig };

struct FieldClass {
  enum Kind : uint8_t { kInteger, kLeb128, kBool, kFloat, kString, kText, kBlob, kArray, kStruct, kVariant, kOptional };

  Kind kind = kStruct;
  uint32_t bits = 0;
  uint32_t align = 1;  // In bits.
  ByteOrder order = ByteOrder::kOfTrace;
  bool is_reversed = false;  // Its bits are in the order that is unusual for its byte order.
  bool is_signed = false;
  bool is_hex = false;
  bool is_character = false;
  uint8_t unit = 1;  // The bytes of a code unit. A kString ends with a zero one; a kText has a length in bytes.
  Role role = Role::kNone;
  std::string clock{};
  std::vector<Label> labels{};
  std::vector<Member> members{};  // Or the options, or the one element.
  uint64_t length = 0;            // Unless there is a location.
  std::optional<Location> location{};
  uint32_t depth = 0;
};

// Hands out field classes, within the limits. All throw MetadataError.
class Declarations {
 public:
  // Also works out the class's depth and alignment from its members.
  FieldClassPtr add(FieldClass type);
  void count(size_t declarations = 1);

 private:
  size_t count_ = 0;
};

struct ClockClass {
  uint64_t frequency = 1'000'000'000;
  int64_t offset_seconds = 0;
  int64_t offset_cycles = 0;

  // From the clock's origin. It saturates.
  int64_t to_ns(uint64_t cycles) const;
};

struct StreamClass {
  uint64_t id = 0;
  std::string clock;
  FieldClassPtr packet_context;
  FieldClassPtr event_header;
  FieldClassPtr common_context;
};

struct EventClass {
  uint64_t id = 0;
  std::optional<uint64_t> stream;
  std::string name;
  FieldClassPtr context;
  FieldClassPtr payload;
};

using Environment = std::map<std::string, std::string, std::less<>>;

struct Metadata {
  bool is_tsdl = false;  // Then names give the roles, and a location is sought outwards.
  bool is_big_endian = false;
  Environment environment;
  FieldClassPtr packet_header;
  std::map<std::string, ClockClass> clocks;
  std::vector<StreamClass> streams;
  std::vector<EventClass> events;
};

bool is_metadata(std::string_view head);

// These throw MetadataError. The first takes a whole file, in packets or not.
Metadata parse_metadata(std::string_view bytes);
Metadata parse_tsdl(std::string_view text);
Metadata parse_fragments(std::string_view text);

}  // namespace traceconv::ctf
