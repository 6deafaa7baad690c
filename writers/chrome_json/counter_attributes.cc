#include "writers/chrome_json/counter_attributes.h"

#include <charconv>
#include <cmath>

#include "converter/ir/attributes.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json_writer {
namespace {

bool reads_as_series(const Value& value) {
  if (value.kind != ValueKind::kString) return value.kind >= ValueKind::kInt && value.kind <= ValueKind::kDouble;
  double number = 0;
  const auto [end, error] = std::from_chars(value.bytes.begin(), value.bytes.end(), number);
  return error == std::errc() && end == value.bytes.end() && std::isfinite(number);
}

}  // namespace

void append_counter_attributes(const Catalog& catalog, const Event& counter, Buffer& to) {
  Buffer details;
  append_fields_as_args(catalog[counter.type].fields, counter.fields(), details);
  for (AttributeReader in(counter.attributes()); in.more();) {
    const Attribute attribute = in.next();
    const bool is_arg = attribute.kind == AttributeKind::kArg || attribute.kind == AttributeKind::kLabel;
    const bool moves = is_arg && attribute.key != catalog[counter.track].series && reads_as_series(attribute.value);
    add_attribute(moves ? details : to, attribute.kind, attribute.key).copy(attribute.value);
  }
  if (details.empty()) return;
  ValueWriter out = add_attribute(to, AttributeKind::kProperty, std::string(chrome_json_schema::kPrefix) + "details");
  const size_t object = out.begin_object();
  for (AttributeReader in(details.view()); in.more();) {
    const Attribute attribute = in.next();
    out.key(attribute.key);
    out.copy(attribute.value);
  }
  out.end(object);
}

}  // namespace traceconv::chrome_json_writer
