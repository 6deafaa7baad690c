// OTLP 1.10 renumbered the fields of a sample. Nothing in a file states its version, and the wrong layout decodes
// without an error.
#pragma once

#include <cstdint>
#include <string_view>

#include "readers/otlp/profiles/dictionary.h"

namespace traceconv::otlp {

struct SampleLayout {
  uint32_t attributes, link, values;

  bool operator==(const SampleLayout&) const = default;
};
constexpr SampleLayout kNewLayout{SampleField::kAttributes, SampleField::kLink, SampleField::kValues};
constexpr SampleLayout kOldLayout{.attributes = 3, .link = 4, .values = 2};  // Of 1.8 and 1.9.

// Counts the samples of one request that contradict each layout.
class LayoutVote {
 public:
  explicit LayoutVote(const Dictionary& dictionary) : dictionary_(dictionary) {}

  // Throws MalformedMessage.
  void add(std::string_view sample);

  SampleLayout layout() const { return against_old_ < against_new_ ? kOldLayout : kNewLayout; }
  bool is_guess() const { return against_old_ == against_new_ && matters_; }
  bool has_times() const { return has_times_; }

 private:
  const Dictionary& dictionary_;
  uint64_t against_old_ = 0;
  uint64_t against_new_ = 0;
  bool matters_ = false;
  bool has_times_ = false;
};

}  // namespace traceconv::otlp
