#include "readers/ftrace/dat/bprint.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <string>

#include "converter/base/text/text.h"
#include "readers/common/linux/scan.h"

namespace traceconv::ftrace {
namespace {

constexpr int64_t kWidestConversion = 128;

// One "%..." of a format.
struct Conversion {
  std::string_view flags;
  int64_t width = 0;       // Negative pads on the right.
  int64_t precision = -1;  // Negative is none.
  size_t size = 4;
  char letter = 0;

  bool has(char flag) const { return flags.find(flag) != scan::kNotFound; }
};

class BprintFormatter {
 public:
  BprintFormatter(std::string_view arguments, KernelAbi abi, const KernelSymbols& symbols, Buffer& to)
      : arguments_(arguments), abi_(abi), symbols_(symbols), to_(to) {}

  bool format(std::string_view rest) {
    for (size_t percent = 0; (percent = rest.find('%')) != scan::kNotFound;) {
      to_.append(rest.substr(0, percent));
      const std::string_view from_percent = rest.substr(percent);
      rest = from_percent.substr(1);
      if (!convert(rest)) {
        to_.append(from_percent);
        return false;
      }
    }
    to_.append(rest);
    return true;
  }

 private:
  // A number is aligned to its size, but to no more than four bytes.
  std::optional<uint64_t> take_number(size_t size, bool is_signed) {
    const size_t alignment = std::min<size_t>(size, 4);
    const size_t start = (at_ + alignment - 1) / alignment * alignment;
    at_ = start + size;
    if (at_ > arguments_.size()) return std::nullopt;
    return load_number(arguments_.data() + start, size, abi_.order, is_signed);
  }

  std::optional<int64_t> take_amount(std::string_view& rest) {
    if (!scan::take_prefix(rest, "*")) return scan::take_number<uint32_t>(rest);
    return static_cast<int64_t>(take_number(4, true).value_or(0));
  }

  Conversion take_conversion(std::string_view& rest) {
    Conversion conversion;
    conversion.flags = rest.substr(0, rest.find_first_not_of("-+ #0"));
    rest.remove_prefix(conversion.flags.size());
    conversion.width = std::clamp(take_amount(rest).value_or(0), -kWidestConversion, kWidestConversion);
    if (conversion.has('-') && conversion.width > 0) conversion.width = -conversion.width;
    if (scan::take_prefix(rest, ".")) conversion.precision = take_amount(rest).value_or(0);
    const std::pair<std::string_view, size_t> sizes[] = {{"hh", 1},
                                                         {"h", 2},
                                                         {"ll", 8},
                                                         {"L", 8},
                                                         {"l", abi_.long_size},
                                                         {"z", abi_.long_size},
                                                         {"Z", abi_.long_size},
                                                         {"t", abi_.long_size}};
    for (const auto& [prefix, size] : sizes) {
      if (scan::take_prefix(rest, prefix)) conversion.size = size;
    }
    if (!rest.empty()) conversion.letter = rest.front();
    rest.remove_prefix(rest.empty() ? 0 : 1);
    return conversion;
  }

  bool convert(std::string_view& rest) {
    const Conversion conversion = take_conversion(rest);
    switch (conversion.letter) {
      case '%':
        to_.push('%');
        return true;
      case 'c': {
        const std::optional<uint64_t> code = take_number(1, false);
        if (code) pad(std::string(1, static_cast<char>(*code)), conversion);
        return code.has_value();
      }
      case 's':
        return convert_string(conversion);
      case 'p': {
        const auto length =
            std::find_if_not(rest.begin(), rest.end(), [](char c) { return c != '_' && scan::is_word_char(c); });
        const std::string_view extension = rest.substr(0, length - rest.begin());
        rest.remove_prefix(extension.size());
        return convert_pointer(conversion, extension);
      }
      default:
        return scan::contains("diuxXo", {&conversion.letter, 1}) && convert_integer(conversion);
    }
  }

  bool convert_string(const Conversion& conversion) {
    if (at_ >= arguments_.size()) return false;
    const std::string_view text = until_nul(arguments_.substr(at_));
    at_ += text.size() + 1;
    pad(conversion.precision < 0 ? text : text.substr(0, conversion.precision), conversion);
    return true;
  }

  // Since Linux 4.16, an extension that reads through the pointer, such as %pM, is stored as its finished text.
  bool convert_pointer(const Conversion& conversion, std::string_view extension) {
    const std::string_view letter = extension.substr(0, 1);
    const bool is_symbol = !letter.empty() && scan::contains("sSfF", letter) && !extension.starts_with("fw");
    if (!is_symbol && !scan::contains("xKe", letter) && next_is_text()) return convert_string(conversion);
    const std::optional<uint64_t> address = take_number(abi_.long_size, false);
    if (!address) return false;
    const KernelSymbols::Function* function = is_symbol ? symbols_.find(*address) : nullptr;
    if (function == nullptr) {
      pad(*address == 0 ? "(nil)" : fmt::format("{:#x}", *address), conversion);
    } else if (letter == "S" || letter == "F") {
      pad(fmt::format("{}+{:#x}", function->name, *address - function->address), conversion);
    } else {
      pad(function->name, conversion);
    }
    return true;
  }

  bool next_is_text() const {
    const std::string_view text = until_nul(arguments_.substr(std::min(at_, arguments_.size())));
    return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
  }

  bool convert_integer(const Conversion& conversion) {
    const char letter = conversion.letter;
    const bool is_signed = letter == 'd' || letter == 'i';
    const std::optional<uint64_t> bits = take_number(conversion.size, is_signed);
    if (!bits) return false;
    const bool is_negative = is_signed && static_cast<int64_t>(*bits) < 0;
    const int base = letter == 'o' ? 8 : (letter == 'x' || letter == 'X' ? 16 : 10);
    char digits[24];
    const auto count = std::to_chars(digits, std::end(digits), is_negative ? 0 - *bits : *bits, base).ptr - digits;

    std::string text = is_negative ? "-" : "";
    if (is_signed && !is_negative) text = conversion.has('+') ? "+" : (conversion.has(' ') ? " " : "");
    if (conversion.has('#') && base != 10 && *bits != 0) text = base == 16 ? "0x" : "0";
    int64_t least_digits = std::min(conversion.precision, kWidestConversion);
    if (least_digits < 0 && conversion.has('0')) least_digits = conversion.width - static_cast<int64_t>(text.size());
    text.append(std::max<int64_t>(least_digits - count, 0), '0').append(digits, count);
    if (letter == 'X') {
      for (char& c : text) c = c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c;
    }
    pad(text, conversion);
    return true;
  }

  void pad(std::string_view text, const Conversion& conversion) {
    const auto size = static_cast<int64_t>(text.size());
    for (int64_t i = size; i < conversion.width; ++i) to_.push(' ');
    to_.append(text);
    for (int64_t i = size; i < -conversion.width; ++i) to_.push(' ');
  }

  const std::string_view arguments_;
  const KernelAbi abi_;
  const KernelSymbols& symbols_;
  Buffer& to_;
  size_t at_ = 0;
};

}  // namespace

bool format_bprint(std::string_view format, std::string_view arguments, KernelAbi abi, const KernelSymbols& symbols,
                   Buffer& to) {
  return BprintFormatter(arguments, abi, symbols, to).format(format);
}

}  // namespace traceconv::ftrace
