// Reads JSON in one pass, without an index, for as long as it needs no repair. Tokens reads everything else, and gives
// the same values.
//
// Each function takes the place of a token and returns the place after it, or null if the text is not plain. A NUL must
// follow the text, and kTextPadding bytes must be readable.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "converter/base/buffer.h"
#include "readers/common/json/token_index.h"

namespace traceconv::json::plain {

[[gnu::always_inline]] inline const char* skip_spaces(const char* at) {
  while (static_cast<uint8_t>(*at) <= ' ' && is_json_space(*at)) ++at;
  return at;
}

// Of the eight bytes at `at`, the first with its top bit set here is a quote, a backslash, a control character or
// beyond ASCII.
[[gnu::always_inline]] inline uint64_t mark_specials(const char* at) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const auto bytes = load<uint64_t>(at);
  const uint64_t low = (bytes ^ 2 * kOnes) - (' ' + 1) * kOnes;
  return (bytes | low | ((bytes ^ '\\' * kOnes) - kOnes)) & 0x80 * kOnes;
}

// The first quote, backslash, control character or byte beyond ASCII. `kStep` is 48, or 32 where most strings are
// shorter.
template <size_t kStep = 48>
[[gnu::always_inline]] inline const char* find_special(const char* at) {
#ifdef __SSE2__
  const auto specials = [](const char* from) __attribute__((always_inline)) {
    const auto bytes = load<__m128i>(from);
    // Flipping one bit puts the quote just above the control characters. Bytes beyond ASCII are negative.
    const __m128i low = _mm_cmplt_epi8(_mm_xor_si128(bytes, _mm_set1_epi8(2)), _mm_set1_epi8(' ' + 1));
    return static_cast<uint32_t>(_mm_movemask_epi8(_mm_or_si128(low, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')))));
  };
  for (;; at += kStep) {
    uint64_t found = specials(at) | specials(at + 16) << 16;
    if constexpr (kStep > 32) found |= uint64_t{specials(at + 32)} << 32;
    if (found != 0) return at + std::countr_zero(found);
  }
#else
  for (;; at += 8) {
    if (const uint64_t found = mark_specials(at); found != 0) return at + std::countr_zero(found) / 8;
  }
#endif
}

// For a string that has escapes or is not ASCII. `scratch` gets its text, unless it is null.
const char* read_special_string(const char* at, Buffer* scratch);

// `text` lies in the input or in `scratch`.
[[gnu::always_inline]] inline const char* read_string(const char* at, std::string_view& text, Buffer& scratch) {
  if (*at != '"') [[unlikely]]
    return nullptr;
  const char* end = find_special(at + 1);
  if (*end == '"') [[likely]] {
    text = {at + 1, static_cast<size_t>(end - at - 1)};
    return end + 1;
  }
  end = read_special_string(at, &scratch);
  text = scratch.view();
  return end;
}

// How many of the eight bytes at `at` are digits, up to the first that is none.
[[gnu::always_inline]] inline size_t count_digits(const char* at) {
  const uint64_t digits = load<uint64_t>(at) ^ 0x3030303030303030;
  return static_cast<size_t>(std::countr_zero((digits | (digits + 0x7676767676767676)) & 0x8080808080808080)) / 8;
}

// Of 1 to 8 digits.
[[gnu::always_inline]] inline int64_t value_of_digits(const char* at, size_t count) {
  uint64_t digits = (load<uint64_t>(at) ^ 0x3030303030303030) << (64 - 8 * count);
  digits = (digits * (10 * 0x100 + 1) >> 8) & 0x00ff00ff00ff00ff;
  digits = (digits * (100 * 0x10000 + 1) >> 16) & 0x0000ffff0000ffff;
  return static_cast<int64_t>(digits * (10000 * 0x100000000 + 1) >> 32);
}

constexpr std::array<int64_t, 9> kPowersOfTen = {1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};

// Takes 1 to 16 digits, whatever follows them.
[[gnu::always_inline]] inline const char* read_digits(const char* at, int64_t& value) {
  const size_t count = count_digits(at);
  if (count == 0) [[unlikely]]
    return nullptr;
  value = value_of_digits(at, count);
  if (count < 8) return at + count;
  const size_t more = count_digits(at + 8);
  if (more != 0) value = value * kPowersOfTen[more] + value_of_digits(at + 8, more);
  return at + 8 + more;
}

// Whether a number cannot go on with this byte.
[[gnu::always_inline]] inline bool ends_number(char c) { return c <= ',' || (c | ' ') == '}'; }

// These two are for what the next one leaves.
const char* skip_number(const char* at);
const char* read_special_time(const char* at, int64_t& time_ns);

// Microseconds as nanoseconds.
[[gnu::always_inline]] inline const char* read_time(const char* at, int64_t& time_ns) {
  constexpr int64_t kLimitUs = kInt64Max / 1000 - 1;
  int64_t whole = 0;
  if (const char* end = read_digits(at, whole); end != nullptr && whole < kLimitUs) [[likely]] {
    time_ns = whole * 1000;
    if (ends_number(*end)) return end;
    const size_t decimals = *end == '.' ? count_digits(end + 1) : 0;
    if (decimals - 1 < 3 && ends_number(end[1 + decimals])) {
      time_ns += value_of_digits(end + 1, decimals) * kPowersOfTen[3 - decimals];
      return end + 1 + decimals;
    }
  }
  int64_t special_ns = 0;
  const char* end = read_special_time(at, special_ns);
  time_ns = special_ns;
  return end;
}

// For a member whose number is mostly that of the last object, such as a thread's. Not waiting for the digits to be
// counted lets the processor run ahead to the next member.
class RepeatedNumber {
 public:
  // As read_digits().
  [[gnu::always_inline]] const char* read(const char* at, int64_t& value) {
    if ((load<uint64_t>(at) & mask_) != text_) [[unlikely]]
      return learn(at, value);
    value = value_;
    return at + size_;
  }

 private:
  const char* learn(const char* at, int64_t& value);

  uint64_t mask_ = 0;
  uint64_t text_ = 1;  // With the byte after it.
  size_t size_ = 0;
  int64_t value_ = 0;
};

const char* skip_value(const char* at);
// As the methods of Tokens with these names.
const char* copy_value(const char* at, Buffer& to, Buffer& scratch);
const char* copy_members_as_args(const char* at, Buffer& to, Buffer& scratch);

}  // namespace traceconv::json::plain
