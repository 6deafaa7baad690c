#pragma once

#include "converter/ir/catalog.h"
#include "converter/ir/event.h"

namespace traceconv::chrome_json_writer {

// A viewer draws each number in a counter's args as a series. This appends the counter's attributes with its fields,
// and such args as are not its own series, moved to the property `details`.
void append_counter_attributes(const Catalog& catalog, const Event& counter, Buffer& to);

}  // namespace traceconv::chrome_json_writer
