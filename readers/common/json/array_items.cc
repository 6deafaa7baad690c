#include "readers/common/json/array_items.h"

#include <charconv>
#include <cmath>

#include "readers/common/json/numbers.h"

namespace traceconv::json {

double take_real(Tokens& in, Buffer& scratch) {
  double real = 0;
  const auto read_all = [&real](std::string_view text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
    return error == std::errc() && end == text.data() + text.size();
  };
  if (in.peek() >= '0' && in.peek() <= '9') {
    const std::string_view word = token_text(in.base(), in.mark());
    const int64_t integer = parse_short_integer(word);
    if (integer >= 0 || read_all(word)) {
      in.advance_to(in.mark() + 1);
      return integer >= 0 ? static_cast<double>(integer) : real;
    }
  }
  return read_all(in.text(scratch)) ? real : std::nan("");
}

}  // namespace traceconv::json
