#include "converter/analysis/profile/weight.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/attributes.h"

namespace traceconv {
namespace {

constexpr double kLargestWeight = 9.2e18;
constexpr double kTolerance = 1e-4;

bool is_weight(const Attribute& attribute) {
  if (attribute.kind != AttributeKind::kArg && attribute.kind != AttributeKind::kLabel) return false;
  const ValueKind kind = attribute.value.kind;
  if (kind == ValueKind::kDouble) return !std::isnan(attribute.value.as_double());
  return kind == ValueKind::kInt || kind == ValueKind::kUint || kind == ValueKind::kBool;
}

std::optional<Value> find_weight(std::string_view attributes, std::string_view name) {
  for (AttributeReader reader(attributes); reader.more();) {
    const Attribute attribute = reader.next();
    if (attribute.key == name && is_weight(attribute)) return attribute.value;
  }
  return std::nullopt;
}

}  // namespace

WeightChoice weight_choice(const FormatOptions& options) {
  if (options.weight.empty()) {
    const bool only_waits = options.events.size() == 1 && options.events[0] == kOffCpuEvent;
    return only_waits ? WeightChoice::kOffCpu : WeightChoice::kDefault;
  }
  if (options.weight == "count") return WeightChoice::kCount;
  if (options.weight == "period") return WeightChoice::kPeriod;
  return options.weight == kOffCpuEvent ? WeightChoice::kOffCpu : WeightChoice::kField;
}

std::optional<FieldValue> WeightField::value_in(const Event& event) {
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
  const std::optional<Value> value =
      find_weight(layout.is_declared ? fields_as_args(event) : event.attributes(), name_);
  if (!value) return std::nullopt;
  if (value->kind == ValueKind::kDouble) return split(std::clamp(value->as_double(), -kLargestWeight, kLargestWeight));
  const int64_t whole = value->kind == ValueKind::kUint && value->as_int() < 0 ? kInt64Max : value->as_int();
  magnitude_ += std::abs(static_cast<double>(whole));
  return FieldValue{whole};
}

FieldValue WeightField::split(double value) {
  magnitude_ += std::abs(value);
  const double whole = std::trunc(value);
  for (size_t i = 0; i < kScales.size(); ++i) {
    const double scaled = value * static_cast<double>(kScales[i]);
    rounded_[i] += std::abs(scaled - std::round(scaled)) > std::abs(scaled) * kTolerance ? 1 : 0;
  }
  return {static_cast<int64_t>(whole), std::llround((value - whole) * FieldValue::kBillion)};
}

size_t WeightField::scale_index() const {
  size_t i = 0;
  while (i + 1 < kScales.size() && rounded_[i] != 0 &&
         magnitude_ * static_cast<double>(kScales[i + 1]) < kLargestWeight)
    ++i;
  return i;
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
    if (is_weight(attribute)) alternatives_.emplace(attribute.key);
  }
}

}  // namespace traceconv
