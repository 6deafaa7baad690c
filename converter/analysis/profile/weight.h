#pragma once

#include <optional>
#include <set>
#include <string>

#include "converter/ir/catalog.h"
#include "converter/ir/event.h"
#include "converter/ir/options.h"

namespace traceconv {

// What --weight asks of a profile.
enum class WeightChoice : uint8_t { kDefault, kCount, kPeriod, kOffCpu, kField };

WeightChoice weight_choice(const FormatOptions& options);

// Finds the number that --weight FIELD names in an event: a declared field, an arg or a label.
class WeightField {
 public:
  WeightField(const Catalog& catalog, std::string name) : catalog_(catalog), name_(std::move(name)) {}

  std::optional<int64_t> value_in(const Event& event);
  // Some names that would have worked, from the first events of each type.
  const std::set<std::string>& alternatives() const { return alternatives_; }

 private:
  struct Layout {
    uint32_t events = 0;
    bool is_declared = false;
  };

  std::string_view fields_as_args(const Event& event);
  void note_alternatives(std::string_view attributes);

  const Catalog& catalog_;
  std::string name_;
  IdMap<TypeId, Layout> layouts_;
  Buffer args_;
  std::set<std::string> alternatives_;
};

}  // namespace traceconv
