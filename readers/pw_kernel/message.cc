#include "readers/pw_kernel/message.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "converter/base/text/text.h"

namespace traceconv::pw_kernel {
namespace {

constexpr int64_t kMaxWidth = 255;  // Of a width or a precision.

// %[flags][width][.precision][length]letter
struct Conversion {
  std::string_view flags;
  std::string_view width;
  std::optional<std::string_view> precision;
  std::string_view length;
  char letter = 0;

  bool has(char flag) const { return flags.find(flag) != std::string_view::npos; }
  bool is_any(std::string_view letters) const { return letters.find(letter) != std::string_view::npos; }
};

// A value before it is padded to its width.
struct Piece {
  std::string prefix;  // A sign or a base, which goes before any zeros.
  std::string body;
  bool takes_zeros = false;
};

std::string_view take_any_of(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

// `text` starts after the percent sign.
Conversion take_conversion(std::string_view& text) {
  const auto take_number = [&] { return take_any_of(text, text.starts_with('*') ? "*" : "0123456789"); };
  Conversion conversion;
  conversion.flags = take_any_of(text, "-+ #0");
  conversion.width = take_number();
  if (!take_any_of(text, ".").empty()) conversion.precision = take_number();
  conversion.length = take_any_of(text, "hljztL");
  if (!text.empty()) {
    conversion.letter = text.front();
    text.remove_prefix(1);
  }
  return conversion;
}

std::string sign_of(const Conversion& conversion, bool is_negative) {
  if (is_negative) return "-";
  if (conversion.has('+')) return "+";
  return conversion.has(' ') ? " " : "";
}

// Unlike C, `#` puts the base before a zero too.
Piece integer_piece(const Conversion& conversion, int64_t value, std::optional<int64_t> precision, size_t word_size) {
  const bool is_word = conversion.letter == 'p' || conversion.length.find_first_of("lzt") != std::string_view::npos;
  const bool is_wide = conversion.length == "ll" || conversion.length == "j" || (is_word && word_size == 8);
  const auto all_bits = static_cast<uint64_t>(value);
  const uint64_t bits = is_wide ? all_bits : all_bits & UINT32_MAX;
  const bool shows_base = conversion.has('#');
  Piece piece;
  switch (conversion.letter) {
    case 'u':
      piece = {"", fmt::format("{}", bits)};
      break;
    case 'o':
      piece = {shows_base && bits != 0 ? "0" : "", fmt::format("{:o}", bits)};
      break;
    case 'x':
      piece = {shows_base ? "0x" : "", fmt::format("{:x}", bits)};
      break;
    case 'X':
      piece = {shows_base ? "0X" : "", fmt::format("{:X}", bits)};
      break;
    case 'p':
      piece = {"0x", fmt::format("{:08X}", bits)};
      break;
    default:
      piece = {sign_of(conversion, value < 0), fmt::format("{}", value < 0 ? 0 - all_bits : all_bits)};
  }
  piece.body = fmt::format("{:0>{}}", piece.body, precision.value_or(0));
  piece.takes_zeros = !precision;
  return piece;
}

Piece real_piece(const Conversion& conversion, double value, std::optional<int64_t> precision) {
  const bool is_exact = conversion.is_any("aA") && !precision;
  const std::string spec = fmt::format("{{:{}{}{}}}", conversion.has('#') ? "#" : "",
                                       is_exact ? "" : fmt::format(".{}", precision.value_or(6)), conversion.letter);
  return {sign_of(conversion, std::signbit(value)), fmt::format(fmt::runtime(spec), std::fabs(value)),
          std::isfinite(value)};
}

Piece character_piece(int64_t code_point) {
  Buffer text;
  append_utf8(text, static_cast<uint32_t>(std::min<uint64_t>(code_point, UINT32_MAX)));
  return {"", std::string(text.view())};
}

// A negative width pads on the right.
std::string padded(const Conversion& conversion, const Piece& piece, int64_t width) {
  const auto size = static_cast<int64_t>(piece.prefix.size() + piece.body.size());
  const auto room = static_cast<size_t>(std::max<int64_t>(std::abs(width) - size, 0));
  if (conversion.has('-') || width < 0) return piece.prefix + piece.body + std::string(room, ' ');
  if (conversion.has('0') && piece.takes_zeros) return piece.prefix + std::string(room, '0') + piece.body;
  return std::string(room, ' ') + piece.prefix + piece.body;
}

std::string_view without_half_character(std::string_view text) {
  for (size_t dropped = 0; dropped < 4 && dropped <= text.size(); ++dropped) {
    if (is_utf8(text.substr(0, text.size() - dropped))) return text.substr(0, text.size() - dropped);
  }
  return text;
}

class MessageFormatter {
 public:
  MessageFormatter(std::string_view arguments, size_t word_size) : arguments_(arguments), word_size_(word_size) {}

  Message format(std::string_view rest) {
    std::string text;
    for (size_t percent = 0; (percent = rest.find('%')) != std::string_view::npos;) {
      text += rest.substr(0, percent);
      const std::string_view start = rest.substr(percent);
      rest = start.substr(1);
      const std::optional<std::string> value = convert(take_conversion(rest));
      text += value ? std::string_view(*value) : start.substr(0, start.size() - rest.size());
    }
    text += rest;
    if (arguments_.find_first_not_of('\0') != std::string_view::npos) fit_ = Fit::kLeftOver;
    return {repair_utf8(text), fit_};
  }

 private:
  std::optional<std::string> convert(const Conversion& conversion) {
    if (conversion.letter == '%') return "%";
    if (!conversion.is_any("diuoxXpcsfFeEgGaA")) return std::nullopt;
    const int64_t width = number(conversion.width);
    std::optional<int64_t> precision;
    if (const int64_t digits = conversion.precision ? number(*conversion.precision) : -1; digits >= 0)
      precision = digits;
    const std::optional<Piece> piece = next_piece(conversion, precision);
    if (piece) return padded(conversion, *piece, width);
    arguments_ = {};
    fit_ = Fit::kCut;
    return std::nullopt;
  }

  // A width or a precision.
  int64_t number(std::string_view digits) {
    if (digits.starts_with('*')) return std::clamp(next_integer().value_or(0), -kMaxWidth, kMaxWidth);
    int64_t value = 0;
    for (const char digit : digits) value = std::min(value * 10 + (digit - '0'), kMaxWidth);
    return value;
  }

  std::optional<Piece> next_piece(const Conversion& conversion, std::optional<int64_t> precision) {
    if (conversion.letter == 's') return next_string(precision);
    if (conversion.is_any("fFeEgGaA")) {
      if (arguments_.size() < sizeof(float)) return std::nullopt;
      return real_piece(conversion, load<float>(take(sizeof(float)).data()), precision);
    }
    const std::optional<int64_t> value = next_integer();
    if (!value) return std::nullopt;
    return conversion.letter == 'c' ? character_piece(*value)
                                    : integer_piece(conversion, *value, precision, word_size_);
  }

  std::optional<int64_t> next_integer() {
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64 && !arguments_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1).front());
      bits |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return unzigzag(bits);
    }
    return std::nullopt;
  }

  // Seven bits of length and a bit for "was cut", then the bytes.
  std::optional<Piece> next_string(std::optional<int64_t> precision) {
    if (arguments_.empty()) return std::nullopt;
    const auto header = static_cast<uint8_t>(take(1).front());
    const std::string_view bytes = take(header & 0x7fU);
    const bool is_cut = bytes.size() != header;
    std::string text(cut_utf8(is_cut ? without_half_character(bytes) : bytes, precision.value_or(kMaxWidth)));
    if (!is_cut) return Piece{"", text};
    fit_ = Fit::kCut;
    return Piece{"", text + "[...]"};
  }

  std::string_view take(size_t size) {
    const std::string_view taken = arguments_.substr(0, size);
    arguments_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view arguments_;
  size_t word_size_;
  Fit fit_ = Fit::kExact;
};

}  // namespace

Message format_message(std::string_view format, std::string_view arguments, size_t word_size) {
  return MessageFormatter(arguments, word_size).format(format);
}

}  // namespace traceconv::pw_kernel
