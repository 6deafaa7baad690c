// The text in tracefs's events/SYSTEM/NAME/format, which says where each field lies in a tracepoint's payload.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/bytes.h"

namespace traceconv {

// How the traced kernel stores numbers.
struct KernelAbi {
  ByteOrder order = ByteOrder::kLittle;
  uint8_t long_size = 8;
};

// A number of 1, 2, 4 or 8 bytes, extended to 64 bits.
inline uint64_t load_number(const char* from, size_t size, ByteOrder order, bool is_signed = false) {
  if (size == 4) return is_signed ? int64_t{load<int32_t>(from, order)} : int64_t{load<uint32_t>(from, order)};
  if (size == 8) return load<uint64_t>(from, order);
  if (size == 2) return is_signed ? int64_t{load<int16_t>(from, order)} : int64_t{load<uint16_t>(from, order)};
  return is_signed ? int64_t{load<int8_t>(from)} : int64_t{load<uint8_t>(from)};
}

struct TracepointField {
  enum class Storage : uint8_t {
    kFixed,    // `size` bytes at `offset`.
    kRest,     // From `offset` to the end of the payload.
    kDataLoc,  // At `offset` are a length and an offset from the start of the payload.
    kRelLoc,   // Likewise, but that offset counts from the end of this field.
  };
  enum class Shape : uint8_t {
    kNumber,
    kTextAddress,  // A number that points to a constant string of the kernel.
    kText,
    kBytes,
    kNumbers,  // Of `item_size` bytes each.
  };

  std::string name;
  uint32_t offset = 0;
  uint32_t size = 0;
  Storage storage = Storage::kFixed;
  Shape shape = Shape::kNumber;
  uint8_t item_size = 1;
  bool is_signed = false;
  bool is_pointer = false;
  bool is_code = false;  // The kernel prints it as the name of a function.
  ByteOrder order = ByteOrder::kLittle;

  bool is_number() const { return shape <= Shape::kTextAddress; }
  bool is_common() const { return name.starts_with("common_"); }

  // Each gives nothing, or no text, if the field is not inside `payload`.
  std::optional<int64_t> number(std::string_view payload) const {
    if (!is_number() || size_t{offset} + size > payload.size()) return std::nullopt;
    return static_cast<int64_t>(load_number(payload.data() + offset, size, order, is_signed));
  }
  std::optional<std::string_view> bytes(std::string_view payload) const;
  std::string_view text(std::string_view payload) const;  // Up to the first NUL; need not be UTF-8.
};

struct TracepointFormat {
  std::string system;
  std::string name;
  uint32_t id = 0;
  std::vector<TracepointField> fields;  // The common_* fields too.
  std::string print_format;             // C source.

  const TracepointField* find(std::string_view field_name) const;
};

// The `field:` lines of a format, or of header_page. Nothing if one makes no sense.
std::optional<std::vector<TracepointField>> parse_tracepoint_fields(std::string_view text, KernelAbi abi);

std::optional<TracepointFormat> parse_tracepoint_format(std::string_view system, std::string_view text, KernelAbi abi);

// Cheap ways to index a format without parsing it.
std::string_view tracepoint_name_in(std::string_view text);
std::optional<uint32_t> tracepoint_id_in(std::string_view text);

}  // namespace traceconv
