#pragma once

#include <cstdint>
#include <vector>

#include "converter/ir/event.h"

namespace traceconv {

// For outputs that show every sample alike: finds the types whose samples differ too much in weight for that.
class WeightSpread {
 public:
  void add(const Event& sample) {
    if (!sample.has(Event::kHasValue)) return;
    if (index_of(sample.type) >= types_.size()) types_.resize(index_of(sample.type) + size_t{1});
    Sums& sums = types_[index_of(sample.type)];
    const auto weight = static_cast<double>(sample.signed_value());
    ++sums.samples;
    sums.weights += weight;
    sums.squares += weight * weight;
  }

  // The samples of the types whose weights deviate by more than 2% of their mean. Below that, no share by count is
  // more than one point away from the share by weight.
  uint64_t uneven_samples() const {
    constexpr double kDeviation = 0.02;
    uint64_t samples = 0;
    for (const Sums& sums : types_) {
      const double even = sums.weights * sums.weights * (1 + kDeviation * kDeviation);
      if (sums.squares * static_cast<double>(sums.samples) > even) samples += sums.samples;
    }
    return samples;
  }

 private:
  struct Sums {
    uint64_t samples = 0;
    double weights = 0;
    double squares = 0;
  };
  std::vector<Sums> types_;
};

}  // namespace traceconv
