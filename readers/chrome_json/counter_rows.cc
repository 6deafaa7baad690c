#include "readers/chrome_json/counter_rows.h"

#include "readers/common/json/numbers.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json {
namespace {

// A counter's value, which Bazel quotes.
std::optional<Value> counter_value_of(const Value& arg) {
  const Value number = arg.kind == ValueKind::kString ? json::parse_number(arg.bytes).value_or(Value{}) : arg;
  if (number.kind == ValueKind::kInt || number.kind == ValueKind::kDouble) return number;
  if (number.kind != ValueKind::kUint) return std::nullopt;
  return Value{ValueKind::kDouble, std::bit_cast<uint64_t>(static_cast<double>(number.bits))};
}

// Takes the numeric args out of the event's attributes. False if there are none.
bool take_series(PresentEvent& event, std::string_view args) {
  Buffer others;
  bool has_series = false;
  for (ValueReader in(args); in.more();) {
    const std::string_view key = in.key();
    const Value value = in.value();
    const bool is_series = counter_value_of(value).has_value();
    has_series |= is_series;
    if (!is_series && event.wants_args) add_arg(others, key).copy(value);
  }
  if (!has_series) return false;

  for (AttributeReader in(event.attributes.view()); in.more();) {
    const Attribute attribute = in.next();
    if (attribute.kind != AttributeKind::kArg)
      add_attribute(others, attribute.kind, attribute.key).copy(attribute.value);
  }
  event.attributes.clear();
  event.attributes.append(others.view());
  return true;
}

std::string take_chart_name(PresentEvent& event) {
  std::string chart(event.keys.name);
  if (event.keys.has(RareKey::kId)) {
    chart.append("[").append(event.text_of(RareKey::kId)).append("]");
  } else {
    event.keys.name = {};  // The track has it.
  }
  return chart;
}

}  // namespace

bool add_counter_rows(PresentEvent& event, Event row, WindowTracks& tracks, Window& window) {
  const std::string_view args = event.args().bytes;
  if (!take_series(event, args)) return false;
  event.keep_number(chrome_json_schema::kTid, event.keys.tid);
  const std::string chart = take_chart_name(event);
  row.kind = Kind::kCounter;
  uint8_t derived = 0;
  for (ValueReader in(args); in.more();) {
    const std::string_view series = in.key();
    const Value written = in.value();
    const std::optional<Value> value = counter_value_of(written);
    if (!value) continue;
    if (event.wants_args && written.kind != value->kind) add_arg(event.attributes, series).copy(written);
    row.value = value->bits;
    row.flags = derived | (value->kind == ValueKind::kDouble ? Event::kValueIsDouble : 0);
    row.track = tracks.add(TrackKey::kCounter, {&event.keys.pid}, {chart, series});
    if (std::exchange(derived, Event::kDerived) == 0) {
      event.add_row(row, window);
    } else {
      window.rows->add(row, {.attributes = event.attributes.view()});
    }
    event.attributes.clear();
  }
  return true;
}

}  // namespace traceconv::chrome_json
