// The peer of the JSON benchmarks: loads a file and decodes every key and value with simdjson On-Demand, on one core.
// It builds nothing and writes nothing, so it shows what parsing alone costs. Loading a whole file spends much of its
// time on fresh memory; --windows avoids that, but works only on the benchmark's layout of one event a line.
#include <simdjson.h>

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <string>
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

void walk_document(json::parser& parser, simdjson::padded_string_view text, Totals& totals) {
  json::document document = parser.iterate(text);
  walk(document.get_value(), totals);
}

void walk_windows(json::parser& parser, const char* path, Totals& totals) {
  constexpr size_t kWindow = 256 << 10;
  std::ifstream file(path, std::ios::binary);
  std::string window;
  std::string line;
  if (!std::getline(file, line)) throw simdjson::simdjson_error(simdjson::IO_ERROR);  // {"traceEvents":[
  while (file) {
    window.resize(1 + kWindow, '[');
    file.read(window.data() + 1, kWindow);
    window.resize(1 + file.gcount());
    if (std::getline(file, line)) window += line;
    // The window ends with an event and a comma, or with the file's closing brackets.
    window.resize(window.find_last_of(file.peek() == EOF ? ']' : ',') + 1);
    if (window.empty()) break;
    window.back() = ']';
    window.reserve(window.size() + simdjson::SIMDJSON_PADDING);
    walk_document(parser, simdjson::padded_string_view(window.data(), window.size(), window.capacity()), totals);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 && (argc != 3 || std::string_view(argv[2]) != "--windows")) {
    std::fputs("usage: simdjson_walk FILE [--windows]\n", stderr);
    return 2;
  }
  try {
    json::parser parser;
    Totals totals;
    if (argc == 3) {
      walk_windows(parser, argv[1], totals);
    } else {
      const simdjson::padded_string text = simdjson::padded_string::load(argv[1]);
      walk_document(parser, text, totals);
    }
    std::printf("%lu values, %lu bytes of text, sum %g\n", totals.values, totals.text_bytes, totals.sum);
  } catch (const simdjson::simdjson_error& error) {
    std::fprintf(stderr, "simdjson_walk: %s: %s\n", argv[1], error.what());
    return 1;
  }
  return 0;
}
