#include "fuzz/mutator.h"

#include <algorithm>
#include <optional>
#include <random>
#include <vector>

#include "converter/base/buffer.h"
#include "converter/base/proto/wire_reader.h"

namespace traceconv::fuzz {
namespace {

using Random = std::minstd_rand;

// Near zero or near a power of two, of either sign.
uint64_t extreme_number(Random& random) {
  constexpr int kBits[] = {0, 2, 8, 16, 31, 32, 53, 62, 63, 63, 63};
  const uint64_t number = (uint64_t{1} << kBits[random() % std::size(kBits)]) + random() % 4 - 2;
  return random() % 4 == 0 ? 0 - number : number;
}

// The fields that hold a varint or bytes, each with its tag. Nothing unless all of `bytes` is a message.
std::vector<std::string_view> fields_of(std::string_view bytes) try {
  std::vector<std::string_view> fields;
  for (WireReader in(bytes); in.more();) {
    const char* start = in.position();
    const WireType type = in.next().type;
    if (type == WireType::kVarint || type == WireType::kSized) fields.emplace_back(start, in.position());
  }
  return fields;
} catch (const MalformedMessage&) {
  return {};
}

std::optional<std::string> change_field(std::string_view bytes, Random& random) {
  const std::vector<std::string_view> fields = fields_of(bytes);
  if (fields.empty()) return std::nullopt;
  const std::string_view field = fields[random() % fields.size()];
  const char* value = field.data();
  const bool is_varint = (load_trusted_varint(value) & 7) == 0;
  Buffer changed;
  changed.append({bytes.data(), value});
  if (is_varint) {
    changed.put_varint(extreme_number(random));
  } else {
    const size_t size = load_trusted_varint(value);
    const std::optional<std::string> inner = change_field({value, size}, random);
    if (!inner) return std::nullopt;
    changed.put_sized(*inner);
  }
  changed.append({field.end(), bytes.end()});
  return std::string(changed.view());
}

void change_decimal(std::string& text, Random& random) {
  constexpr const char* kDigits = "0123456789";
  const size_t digit = text.find_first_of(kDigits, random() % text.size());
  if (digit == std::string::npos) return;
  const size_t start = text.find_last_not_of(kDigits, digit) + 1;
  // A time in microseconds or seconds is extreme with fewer digits.
  constexpr int64_t kUnits[] = {1, 1, 1'000, 1'000'000'000};
  const auto number = static_cast<int64_t>(extreme_number(random)) / kUnits[random() % std::size(kUnits)];
  text.replace(start, text.find_first_not_of(kDigits, digit) - start,
               random() % 2 == 0 ? std::to_string(number) : std::to_string(static_cast<uint64_t>(number)));
}

void change_word(std::string& bytes, Random& random) {
  const size_t size = random() % 2 == 0 ? 8 : 4;
  const size_t alignment = random() % 4 == 0 ? 1 : 4;
  const uint64_t number = extreme_number(random);
  std::memcpy(&bytes[random() % (bytes.size() - size + 1) / alignment * alignment], &number, size);
}

}  // namespace

std::string with_extreme_number(std::string_view bytes, uint32_t seed) {
  constexpr int kTries = 4;
  Random random(seed);
  for (int i = 0; i < kTries; ++i) {
    if (std::optional<std::string> message = change_field(bytes, random)) return *message;
  }
  std::string changed(bytes);
  if (bytes.size() < 8) return changed;
  if (bytes.substr(0, 64).find('\0') == std::string_view::npos) {
    change_decimal(changed, random);
  } else {
    change_word(changed, random);
  }
  return changed;
}

}  // namespace traceconv::fuzz
