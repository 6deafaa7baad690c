#include "readers/pprof/header.h"

#include <set>

#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "schemas/pprof_properties.h"

namespace traceconv::pprof {
namespace {

constexpr LossKind kExtraComment{"pprof.extra_comment", "dropped comments beyond 10,000 or a megabyte"};
constexpr size_t kMaxComments = 10000;

MetricKind metric_kind(std::string_view unit) {
  if (unit == "bytes") return MetricKind::kBytes;
  return unit.ends_with("seconds") ? MetricKind::kDuration : MetricKind::kCount;
}

}  // namespace

void Header::add(const ProfileField& field, Losses& losses) {
  if (field.number == schema::Profile::kColumnsFieldNumber) {
    if (columns_.size() == kMaxColumns) field.body.fail("the profile has more than 1024 sample types");
    columns_.emplace_back();  // A damaged column must still keep its place.
    columns_.back() = read_numbers(field.bytes(), schema::Column::kUnitTextFieldNumber, losses);
  } else if (field.number == schema::Profile::kPeriodColumnFieldNumber) {
    period_column_ = read_numbers(field.bytes(), schema::Column::kUnitTextFieldNumber, losses);
  } else if (field.number == schema::Profile::kCommentsTextFieldNumber) {
    field.for_each_integer([&](uint64_t comment) {
      if (comments_.size() == kMaxComments) return losses.add(kExtraComment, field.body.place());
      comments_.push_back(comment);
    });
  } else if (static_cast<size_t>(field.number) < numbers_.size()) {
    numbers_[field.number] = field.integer();
  } else {
    losses.add(kUnknownField, field.body.place());
  }
}

size_t Header::default_column(Tables& tables) const {
  const std::string_view name = tables.text(numbers_[schema::Profile::kDefaultColumnTextFieldNumber]);
  for (size_t column = 0; column < columns_.size() && !name.empty(); ++column) {
    if (tables.text(columns_[column][schema::Column::kNameTextFieldNumber]) == name) return column;
  }
  return columns_.size() - 1;
}

std::vector<RecordType> Header::column_types(Tables& tables) const {
  std::vector<RecordType> types;
  std::set<std::string> names;
  for (const Numbers& column : columns_) {
    constexpr size_t kMaxColumnName = 1024;
    const auto text = [&](int field) { return std::string(cut_utf8(tables.text(column[field]), kMaxColumnName)); };
    const std::string unit = text(schema::Column::kUnitTextFieldNumber);
    std::string name = text(schema::Column::kNameTextFieldNumber);
    if (name.empty()) name = "value";
    while (!names.insert(name).second) name += "_" + std::to_string(types.size());
    types.push_back(
        {.name = name, .source_name = name, .metric = {metric_kind(unit), name, unit}, .is_aggregate = true});
  }
  return types;
}

void Header::describe(Tables& tables, TraceInfo& info, Losses& losses) const {
  using Fields = schema::Profile;
  const auto number = [this](int field) { return static_cast<int64_t>(numbers_[field]); };
  info.is_profile = true;
  if (number(Fields::kDurationNsFieldNumber) > 0) info.profile_duration_ns = number(Fields::kDurationNsFieldNumber);
  if (const int64_t time_ns = number(Fields::kUnixTimeNsFieldNumber))
    info.clocks.push_back({Clock::kRealtime, time_ns});

  Buffer properties;
  const auto add_text = [&](std::string_view key, std::string_view text) {
    if (!text.empty()) add_attribute(properties, AttributeKind::kProperty, key).string(text);
  };
  for (const uint64_t comment : comments_) {
    constexpr size_t kMaxCommentBytes = size_t{1} << 20;
    if (properties.size() < kMaxCommentBytes) {
      add_text(pprof_property::kComment, tables.text(comment));
    } else {
      losses.add(kExtraComment);
    }
  }
  add_text(pprof_property::kDocUrl, tables.text(numbers_[Fields::kDocUrlTextFieldNumber]));
  add_text(pprof_property::kDropFrames, tables.text(numbers_[Fields::kDropFramesTextFieldNumber]));
  add_text(pprof_property::kKeepFrames, tables.text(numbers_[Fields::kKeepFramesTextFieldNumber]));
  add_text(pprof_property::kMainFile, tables.main_file());
  add_text(pprof_property::kPeriodType, tables.text(period_column_[schema::Column::kNameTextFieldNumber]));
  add_text(pprof_property::kPeriodUnit, tables.text(period_column_[schema::Column::kUnitTextFieldNumber]));
  if (const int64_t period = number(Fields::kPeriodFieldNumber)) {
    add_attribute(properties, AttributeKind::kProperty, pprof_property::kPeriod).integer(period);
  }
  info.attributes += properties.view();
}

}  // namespace traceconv::pprof
