#include "readers/perfetto/json_value.h"

#include <simdjson.h>

#include "converter/ir/limits.h"

namespace traceconv::perfetto {
namespace {

// The parser takes about 14 bytes for each byte of text.
constexpr size_t kMaxJsonSize = 1 << 20;
constexpr size_t kMaxJsonDepth = kMaxNesting / 2;

void write_element(simdjson::dom::element element, ValueWriter out) {
  using Type = simdjson::dom::element_type;
  switch (element.type()) {
    case Type::ARRAY: {
      const size_t array = out.begin_array();
      for (const simdjson::dom::element item : simdjson::dom::array(element)) write_element(item, out);
      return out.end(array);
    }
    case Type::OBJECT: {
      const size_t object = out.begin_object();
      for (const simdjson::dom::key_value_pair entry : simdjson::dom::object(element)) {
        out.key(entry.key);
        write_element(entry.value, out);
      }
      return out.end(object);
    }
    case Type::INT64:
      return out.integer(element.get_int64().value_unsafe());
    case Type::UINT64:
      return out.unsigned_integer(element.get_uint64().value_unsafe());
    case Type::DOUBLE:
      return out.real(element.get_double().value_unsafe());
    case Type::STRING:
      return out.string(element.get_string().value_unsafe());
    case Type::BOOL:
      return out.boolean(element.get_bool().value_unsafe());
    default:
      return out.null();
  }
}

}  // namespace

struct JsonValues::Parser {
  simdjson::dom::parser dom{kMaxJsonSize};
};

JsonValues::JsonValues() = default;
JsonValues::~JsonValues() = default;

bool JsonValues::write(std::string_view text, ValueWriter out, size_t depth) {
  if (text.empty() || depth + kMaxJsonDepth >= kMaxNesting) return false;
  if (parser_ == nullptr) {
    parser_ = std::make_unique<Parser>();
    if (parser_->dom.allocate(4096, kMaxJsonDepth) != simdjson::SUCCESS) throw std::bad_alloc();
  }
  simdjson::dom::element root;
  if (parser_->dom.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) return false;
  write_element(root, out);
  return true;
}

}  // namespace traceconv::perfetto
