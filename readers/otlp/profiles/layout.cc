#include "readers/otlp/profiles/layout.h"

#include <algorithm>
#include <array>

namespace traceconv::otlp {

void LayoutVote::add(std::string_view sample) {
  struct Numbers {
    uint64_t count = 0;
    uint64_t highest = 0;
    bool is_packed = false;
  };
  std::array<Numbers, SampleField::kTimes> fields{};
  uint64_t times = 0;
  for (WireReader in(sample); in.more();) {
    const WireField field = in.next();
    if (field.number == SampleField::kTimes) field.each_fixed<uint64_t>([&](uint64_t) { ++times; });
    if (field.number == SampleField::kStack || field.number >= fields.size()) continue;
    matters_ = true;
    Numbers& numbers = fields[field.number];
    numbers.is_packed |= field.type == WireType::kSized;
    field.each_varint([&](uint64_t number) {
      ++numbers.count;
      numbers.highest = std::max(numbers.highest, number);
    });
  }
  has_times_ |= times != 0;

  const auto is_beyond = [this](const Numbers& indexes, uint32_t table) {
    return indexes.highest != 0 && indexes.highest >= dictionary_.size(table);
  };
  const auto faults = [&](SampleLayout layout) {
    constexpr uint64_t kDecisive = 4;
    const Numbers& link = fields[layout.link];
    const uint64_t values = fields[layout.values].count;
    const bool has_odd_values = times == 0 ? values == 0 : values != 0 && values != times;
    return (link.is_packed || link.count > 1 ? kDecisive : 0) + (is_beyond(link, DictionaryField::kLinks) ? 2 : 0) +
           (is_beyond(fields[layout.attributes], DictionaryField::kAttributes) ? 2 : 0) + (has_odd_values ? 1 : 0);
  };
  against_old_ += faults(kOldLayout);
  against_new_ += faults(kNewLayout);
}

}  // namespace traceconv::otlp
