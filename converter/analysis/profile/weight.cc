#include "converter/analysis/profile/weight.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/attributes.h"

namespace traceconv {
namespace {

std::optional<int64_t> as_weight(const Attribute& attribute) {
  if (attribute.kind != AttributeKind::kArg && attribute.kind != AttributeKind::kLabel) return std::nullopt;
  const Value& value = attribute.value;
  if (value.kind == ValueKind::kInt || value.kind == ValueKind::kBool) return value.as_int();
  if (value.kind == ValueKind::kUint) return value.as_int() < 0 ? kInt64Max : value.as_int();
  if (value.kind != ValueKind::kDouble || std::isnan(value.as_double())) return std::nullopt;
  constexpr double kLargest = 9.2e18;
  return std::llround(std::clamp(value.as_double(), -kLargest, kLargest));
}

std::optional<int64_t> find_weight(std::string_view attributes, std::string_view name) {
  for (AttributeReader reader(attributes); reader.more();) {
    const Attribute attribute = reader.next();
    if (attribute.key != name) continue;
    if (const std::optional<int64_t> weight = as_weight(attribute)) return weight;
  }
  return std::nullopt;
}

}  // namespace

WeightChoice weight_choice(const FormatOptions& options) {
  if (options.weight.empty()) return WeightChoice::kDefault;
  if (options.weight == "count") return WeightChoice::kCount;
  if (options.weight == "period") return WeightChoice::kPeriod;
  return options.weight == "off-cpu" ? WeightChoice::kOffCpu : WeightChoice::kField;
}

std::optional<int64_t> WeightField::value_in(const Event& event) {
  constexpr uint32_t kEventsForAlternatives = 64;
  Layout& layout = layouts_[event.type];
  if (layout.events == 0) {
    const std::vector<Field>& fields = catalog_[event.type].fields;
    layout.is_declared = std::any_of(fields.begin(), fields.end(), [&](const Field& f) { return f.name == name_; });
    note_alternatives(fields_as_args(event));
  }
  if (layout.events < kEventsForAlternatives) {
    ++layout.events;
    note_alternatives(event.attributes());
  }
  return find_weight(layout.is_declared ? fields_as_args(event) : event.attributes(), name_);
}

std::string_view WeightField::fields_as_args(const Event& event) {
  args_.clear();
  if (event.fields_size != 0) append_fields_as_args(catalog_[event.type].fields, event.fields(), args_);
  return args_.view();
}

void WeightField::note_alternatives(std::string_view attributes) {
  constexpr size_t kMaxAlternatives = 30;
  for (AttributeReader reader(attributes); reader.more() && alternatives_.size() < kMaxAlternatives;) {
    const Attribute attribute = reader.next();
    if (as_weight(attribute)) alternatives_.emplace(attribute.key);
  }
}

}  // namespace traceconv
