// The events that are more than records, and which of their samples a profile shows.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "converter/ir/options.h"
#include "converter/ir/record_type.h"
#include "readers/jfr/sampling.h"

namespace traceconv::jfr {

// Samples of one family may be added up, and those of two may not: most tell of the same time or bytes again.
// The first that a recording has is its main event.
enum class Family : uint8_t {
  kCpu,
  kCounter,
  kCpuTime,
  kWall,
  kTlab,
  kAllocationSample,
  kMalloc,
  kNative,
  kLock,
  kWait,
  kNone
};

enum class Role : uint8_t {
  kRecord,
  kExecution,  // The settings say of which family.
  kNative,
  kWall,
  kWeighed,  // A sample whose weight is a field.
  kLock,
  kPark,  // A lock or a wait, by what it is parked on.
  kWait,
  kCpuLoad,
  kHeap,
  kLostBytes,
  kLostSamples,
};

struct Meaning {
  static constexpr size_t kAmount = 0;
  static constexpr size_t kSubject = 1;  // A class, or a thread's state.
  static constexpr size_t kSpan = 2;

  std::string_view name;
  Role role = Role::kRecord;
  Family family = Family::kNone;
  std::array<std::string_view, 3> operands{};  // The fields that the role needs.

  bool is_sample() const { return role >= Role::kExecution && role <= Role::kWeighed; }
};

const Meaning& meaning_of(std::string_view plain_name);
Family execution_family(const Sampling& sampling);
// Whether a thread that is parked on an object of this class waits for a lock, and not for work.
bool is_lock_class(std::string_view name);

// Names the samples of a whole recording, and chooses the main ones.
class Families {
 public:
  explicit Families(const FormatOptions& options) : options_(options) {}

  void add(const Meaning& meaning, std::string_view event_class, const Sampling& sampling);
  void choose_main();

  bool has_main() const { return main_ != Family::kNone; }
  // Every wait is a slice. Only those for locks are always samples too.
  bool wants_waits(std::string_view event_class) const;
  // `record` is the type that the event would have as a record.
  RecordType sample_type(Family family, RecordType record, const Sampling& sampling) const;

 private:
  std::string_view short_name(Family family) const;
  bool is_chosen(std::string_view name) const;

  const FormatOptions& options_;
  std::map<Family, std::set<std::string>> names_;  // By which --event can choose the family.
  Family main_ = Family::kNone;
};

}  // namespace traceconv::jfr
