#include "writers/chrome_json/async_rows.h"

#include "converter/analysis/slices/folded_slice.h"
#include "converter/ir/attributes.h"
#include "schemas/chrome_json.h"

namespace traceconv::chrome_json_writer {
namespace {

bool has_own_id(const Event& event) {
  return find_attribute(event.attributes(), AttributeKind::kProperty, chrome_json_schema::kId) ||
         find_attribute(event.attributes(), AttributeKind::kProperty, chrome_json_schema::kId2);
}

}  // namespace

void AsyncRows::add(const Event& event) {
  if (!lanes_.add(event)) add_line('e', event, 0);
}

void AsyncRows::on_end(const Event& end, Lane lane, const Begin& begin, bool /*is_innermost*/) {
  if (end.name_size != 0 && has_own_id(end)) return add_line('e', end, lane);
  Buffer attributes;
  append_merged_attributes(catalog_, end, nullptr, attributes);
  Event row = end;
  row.type = begin.type;
  renamed_.clear();
  add_line('e', renamed_.add(row, {.stack = end.stack(), .name = begin.name, .attributes = attributes.view()}), lane);
}

void AsyncRows::add_line(char phase, const Event& event, Lane lane) {
  pages_.add({.phase = phase,
              .has_new_id = lane != 0,
              .seat = seats_.of(event.track),
              .time_ns = event.time_ns,
              .value = lane == 0 ? event.value : hash_pair(event.value, lane)},
             &event);
}

}  // namespace traceconv::chrome_json_writer
