#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>

#include "converter/ir/catalog.h"
#include "converter/ir/event.h"
#include "converter/ir/options.h"

namespace traceconv {

// What --event and --weight call the time that threads spent waiting.
constexpr std::string_view kOffCpuEvent = "off-cpu";

// What --weight asks of a profile. `--event off-cpu` alone asks for that weight too.
enum class WeightChoice : uint8_t { kDefault, kCount, kPeriod, kOffCpu, kField };

WeightChoice weight_choice(const FormatOptions& options);

// A number with nine decimals. Both parts have its sign.
struct FieldValue {
  static constexpr int64_t kBillion = 1'000'000'000;

  int64_t whole = 0;
  int64_t billionths = 0;
};

// Finds the number that --weight FIELD names in an event: a declared field, an arg or a label.
class WeightField {
 public:
  WeightField(const Catalog& catalog, std::string name) : catalog_(catalog), name_(std::move(name)) {}

  std::optional<FieldValue> value_in(const Event& event);
  // The least power of 1,000 that rounds no value so far, or the greatest at which their sum fits.
  int64_t scale() const { return kScales[scale_index()]; }
  // The values that lose more than 0.01% of themselves at that scale.
  uint64_t rounded() const { return rounded_[scale_index()]; }
  uint64_t fractions() const { return rounded_[0]; }  // The same, unscaled.
  // Some names that would have worked, from the first events of each type.
  const std::set<std::string>& alternatives() const { return alternatives_; }

 private:
  struct Layout {
    uint32_t events = 0;
    bool is_declared = false;
  };

  static constexpr std::array<int64_t, 4> kScales = {1, 1'000, 1'000'000, FieldValue::kBillion};

  size_t scale_index() const;
  FieldValue split(double value);
  std::string_view fields_as_args(const Event& event);
  void note_alternatives(std::string_view attributes);

  const Catalog& catalog_;
  std::string name_;
  IdMap<TypeId, Layout> layouts_;
  Buffer args_;
  std::set<std::string> alternatives_;
  double magnitude_ = 0;                            // The sum of the values, without their signs.
  std::array<uint64_t, kScales.size()> rounded_{};  // At each scale.
};

}  // namespace traceconv
