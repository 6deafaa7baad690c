#include "readers/otlp/encodings/json_to_wire.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <optional>
#include <utility>

#include "converter/base/proto/wire_reader.h"
#include "converter/base/text/text.h"
#include "readers/common/json/numbers.h"
#include "readers/otlp/losses.h"

namespace traceconv::otlp {
namespace {

constexpr std::pair<std::string_view, uint64_t> kNamedNumbers[] = {
    {"false", 0},
    {"true", 1},
    {"SPAN_KIND_UNSPECIFIED", 0},
    {"SPAN_KIND_INTERNAL", 1},
    {"SPAN_KIND_SERVER", 2},
    {"SPAN_KIND_CLIENT", 3},
    {"SPAN_KIND_PRODUCER", 4},
    {"SPAN_KIND_CONSUMER", 5},
    {"STATUS_CODE_UNSET", 0},
    {"STATUS_CODE_OK", 1},
    {"STATUS_CODE_ERROR", 2},
};

uint64_t integer_in(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  for (const auto& [name, value] : kNamedNumbers) {
    if (name == text) return value;
  }
  const Value value = json::parse_number(text).value_or(Value{});
  if (value.kind == ValueKind::kInt) return value.bits;
  if (value.kind != ValueKind::kDouble || !(std::fabs(value.as_double()) < 0x1p63))
    throw MalformedMessage("expected a number");
  return static_cast<uint64_t>(static_cast<int64_t>(value.as_double()));
}

double double_in(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) throw MalformedMessage("expected a number");
  return number;
}

// In either alphabet.
void append_from_base64(std::string_view text, Buffer& to) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_";
  uint32_t bits = 0;
  int count = 0;
  for (const char c : text.substr(0, text.find('='))) {
    const size_t digit = kDigits.find(c);
    if (digit == kDigits.npos) throw MalformedMessage("an id or a value is neither hex nor base64");
    bits = bits << 6 | static_cast<uint32_t>(digit < 64 ? digit : digit - 2);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    to.push(static_cast<char>(bits >> count));
  }
}

// Tempo leaves out leading zeros, so the digits may be odd in number. False if the text is not hex.
bool append_from_hex(std::string_view digits, Buffer& to) {
  constexpr size_t kAtOnce = 2 * sizeof(uint64_t);
  while (!digits.empty()) {
    const size_t size = (digits.size() - 1) % kAtOnce + 1;
    uint64_t number = 0;
    if (std::from_chars(digits.data(), digits.data() + size, number, 16).ptr != digits.data() + size) return false;
    to.put(byte_swap(number));
    digits.remove_prefix(size);
  }
  return true;
}

}  // namespace

std::string_view JsonToWire::convert(const Piece& piece, Shape shape) {
  constexpr size_t kMaxIndexedSize = size_t{256} << 10;  // The fast index keeps several times its largest text.
  text_.clear();
  text_.append(piece.bytes);
  std::memset(text_.room(json::kTextPadding), 0, json::kTextPadding);
  const uint32_t* index = text_.size() <= kMaxIndexedSize ? fast_index_.build(text_.view()) : nullptr;
  json::ScannedValue scanned;
  if (index == nullptr) scanned = json::scan_value(text_.view(), careful_index_);
  if (scanned.status != json::ScannedValue::Status::kWhole)
    throw MalformedMessage(*scanned.cause != '\0' ? scanned.cause : "expected an object");
  json::Tokens in =
      index != nullptr ? json::Tokens(text_.view(), index) : json::Tokens(text_.view(), careful_index_.data(), scanned);
  wire_.clear();
  try {
    add_members(in, shape, 0);
  } catch (const json::SyntaxError& error) {
    throw MalformedMessage(error.cause);
  }
  in.repairs.report(kRepairLosses, losses_, piece.place);
  return wire_.view();
}

void JsonToWire::add_members(json::Tokens& in, Shape shape, size_t depth) {
  for (bool more = in.open('{', '}'); more; more = in.next('}')) {
    const std::string_view key = in.key(scratch_);
    const JsonField* field = find_json_field(shape, key);
    if (field == nullptr) losses_.add_named(kUnknownField, cut_utf8(key, 100));
    if (field == nullptr || field->shape == Shape::kIgnored) {
      in.skip_value();
    } else if (in.peek() != '[') {
      add_field(in, *field, depth);
    } else {
      for (bool has_item = in.open('[', ']'); has_item; has_item = in.next(']')) add_field(in, *field, depth);
    }
  }
}

void JsonToWire::add_field(json::Tokens& in, const JsonField& field, size_t depth) {
  constexpr size_t kMaxDepth = 256;  // Values cuts, and counts, well before this.
  if (in.peek() == 'n' || depth == kMaxDepth) return in.skip_value();
  if (field.shape >= Shape::kResource)
    return out_.message(field.number, [&] { add_members(in, field.shape, depth + 1); });
  if (in.peek() == '{' || in.peek() == '[') in.fail("expected a string or a number");
  add_scalar(in.text(scratch_), field);
}

void JsonToWire::add_scalar(std::string_view text, const JsonField& field) {
  switch (field.shape) {
    case Shape::kText:
      return out_.bytes(field.number, text);
    case Shape::kNumber:
      return out_.number(field.number, integer_in(text));
    case Shape::kFixed:
      return out_.fixed64(field.number, integer_in(text));
    case Shape::kDouble:
      return out_.fixed64(field.number, std::bit_cast<uint64_t>(double_in(text)));
    default:
      bytes_.clear();
      if (field.shape != Shape::kId || !append_from_hex(text, bytes_)) {
        bytes_.clear();
        append_from_base64(text, bytes_);
      }
      return out_.bytes(field.number, bytes_.view());
  }
}

}  // namespace traceconv::otlp
