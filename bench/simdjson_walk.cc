// The peer of the JSON benchmarks: loads a file and decodes every key and value with simdjson On-Demand, on one core.
// It builds nothing and writes nothing, so it shows what parsing alone costs.
#include <simdjson.h>

#include <cstdint>
#include <cstdio>
#include <string_view>

namespace {

namespace json = simdjson::ondemand;

// Printed at the end, so that the compiler cannot leave any decoding out.
struct Totals {
  uint64_t values = 0;
  uint64_t text_bytes = 0;
  double sum = 0;
};

void walk(json::value value, Totals& totals) {
  ++totals.values;
  switch (value.type()) {
    case json::json_type::array:
      for (json::value element : value.get_array()) walk(element, totals);
      break;
    case json::json_type::object:
      for (json::field field : value.get_object()) {
        totals.text_bytes += field.unescaped_key().value().size();
        walk(field.value(), totals);
      }
      break;
    case json::json_type::string:
      totals.text_bytes += value.get_string().value().size();
      break;
    case json::json_type::number:
      totals.sum += value.get_double().value();
      break;
    case json::json_type::boolean:
      totals.sum += value.get_bool().value() ? 1 : 0;
      break;
    default:
      break;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: simdjson_walk FILE\n", stderr);
    return 2;
  }
  try {
    const simdjson::padded_string text = simdjson::padded_string::load(argv[1]);
    json::parser parser;
    json::document document = parser.iterate(text);
    Totals totals;
    walk(document.get_value(), totals);
    std::printf("%lu values, %lu bytes of text, sum %g\n", totals.values, totals.text_bytes, totals.sum);
  } catch (const simdjson::simdjson_error& error) {
    std::fprintf(stderr, "simdjson_walk: %s: %s\n", argv[1], error.what());
    return 1;
  }
  return 0;
}
