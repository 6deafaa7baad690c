// Unaligned loads and stores, varints, and arithmetic that cannot overflow. Runs of bytes are std::string_view.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>
#include <type_traits>

namespace traceconv {

static_assert(std::endian::native == std::endian::little, "traceconv runs on little-endian hosts");

enum class ByteOrder : uint8_t { kLittle, kBig };

template <typename T>
T byte_swap(T value) {
  if constexpr (sizeof(T) == 2) return std::bit_cast<T>(__builtin_bswap16(std::bit_cast<uint16_t>(value)));
  if constexpr (sizeof(T) == 4) return std::bit_cast<T>(__builtin_bswap32(std::bit_cast<uint32_t>(value)));
  if constexpr (sizeof(T) == 8) return std::bit_cast<T>(__builtin_bswap64(std::bit_cast<uint64_t>(value)));
  return value;
}

template <typename T>
T load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <typename T>
T load(const char* from, ByteOrder order) {
  return order == ByteOrder::kLittle ? load<T>(from) : byte_swap(load<T>(from));
}

template <typename T>
char* store(char* to, T value) {
  std::memcpy(to, &value, sizeof(T));
  return to + sizeof(T);
}

inline char* store_bytes(char* to, std::string_view bytes) {
  if (!bytes.empty()) std::memcpy(to, bytes.data(), bytes.size());
  return to + bytes.size();
}

// The same for hot loops, in which a call would take longer than a copy of a few words.
[[gnu::always_inline]] inline char* store_short(char* to, std::string_view bytes) {
  const char* const from = bytes.data();
  const size_t size = bytes.size();
  if (size - 16 <= 48) {
    const size_t step = size > 32 ? 16 : 0;
    std::memcpy(to, from, 16);
    std::memcpy(to + step, from + step, 16);
    std::memcpy(to + size - 16 - step, from + size - 16 - step, 16);
    std::memcpy(to + size - 16, from + size - 16, 16);
  } else if (size - 8 < 8) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size != 0) {
    std::memcpy(to, from, size);
  }
  return to + size;
}

template <typename T>
std::string_view bytes_of(std::span<const T> items) {
  static_assert(std::has_unique_object_representations_v<T>, "padding would leak into the bytes");
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

constexpr size_t kMaxVarintSize = 10;

inline char* store_varint(char* to, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

// For bytes that we wrote ourselves. Input goes through ByteCursor.
inline uint64_t load_trusted_varint(const char*& from) {
  uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(*from++);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
}

// Takes a varint of up to 8 bytes without a branch on its size; 8 bytes must be readable. False if it is longer.
[[gnu::always_inline]] inline bool load_short_varint(const char*& from, uint64_t& value) {
  const auto word = load<uint64_t>(from);
  const uint64_t last_bytes = ~word & 0x8080808080808080;
  if (last_bytes == 0) return false;
  from += std::countr_zero(last_bytes) / 8U + 1;
  value = word & (last_bytes ^ (last_bytes - 1));
  value = (value & 0x007f007f007f007f) | (value & 0x7f007f007f007f00) >> 1;
  value = (value & 0x00003fff00003fff) | (value & 0x3fff00003fff0000) >> 2;
  value = (value & 0x000000000fffffff) | (value & 0x0fffffff00000000) >> 4;
  return true;
}

constexpr uint64_t zigzag(int64_t n) { return (static_cast<uint64_t>(n) << 1) ^ static_cast<uint64_t>(n >> 63); }
constexpr int64_t unzigzag(uint64_t n) { return static_cast<int64_t>((n >> 1) ^ (0 - (n & 1))); }

constexpr int64_t kInt64Min = std::numeric_limits<int64_t>::min();
constexpr int64_t kInt64Max = std::numeric_limits<int64_t>::max();

inline int64_t saturating_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (!__builtin_add_overflow(a, b, &sum)) return sum;
  return b < 0 ? kInt64Min : kInt64Max;
}

inline int64_t saturating_sub(int64_t a, int64_t b) {
  int64_t difference = 0;
  if (!__builtin_sub_overflow(a, b, &difference)) return difference;
  return b < 0 ? kInt64Max : kInt64Min;
}

inline int64_t saturating_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (!__builtin_mul_overflow(a, b, &product)) return product;
  return (a < 0) == (b < 0) ? kInt64Max : kInt64Min;
}

}  // namespace traceconv
