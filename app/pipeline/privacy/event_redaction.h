#pragma once

#include <string_view>

#include "app/pipeline/privacy/value_redaction.h"
#include "converter/base/byte_cursor.h"
#include "converter/ir/catalog.h"
#include "converter/ir/event.h"

namespace traceconv {

// Takes what is private out of an event's name, fields and attributes. Fields keep their layout.
class EventRedaction {
 public:
  EventRedaction(const Catalog& catalog, PrivateFindings& findings)
      : catalog_(catalog), findings_(findings), values_(findings, Private::kText) {}

  // Valid until the next call.
  EventData of(const Event& event);

 private:
  void add_field(const Field& field, const Event& event, ByteCursor& in);
  std::string_view text_of_field(std::string_view key, std::string_view text, const Event& event);
  void add_blank(std::string_view key, std::string_view bytes, bool keeps_size);

  const Catalog& catalog_;
  PrivateFindings& findings_;
  ValueRedaction values_;
  Buffer fields_;
  Buffer attributes_;
};

}  // namespace traceconv
