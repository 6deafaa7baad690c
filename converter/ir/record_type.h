// A record type says what an event is and how its fields are laid out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/buffer.h"

namespace traceconv {

// Field values follow one another without padding, little-endian.
enum class FieldKind : uint8_t {
  kBool,  // One byte.
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kPointer,  // Eight bytes, best shown in hex.
  kFloat,
  kDouble,
  kFileTime,  // Eight bytes: 100 ns steps since 1601.
  kGuid,      // 16 bytes, as Windows stores them.
  kString,    // A 4-byte size, then valid UTF-8.
  kBytes,     // A 4-byte size, then anything.
  kArray,     // Items of the one child: `count` of them, or if that is 0, a 4-byte count first.
  kStruct,    // The children, of which there is at least one.
};

struct Field {
  std::string name;
  FieldKind kind = FieldKind::kUint64;
  uint32_t count = 0;
  std::vector<Field> children{};
};

enum class MetricKind : uint8_t { kNone, kCount, kDuration, kBytes };

// What a sample's value measures. A duration is in nanoseconds unless `unit` says otherwise.
struct Metric {
  MetricKind kind = MetricKind::kNone;
  std::string name{};  // As a pprof column: "cpu", "cycles", "alloc_space".
  std::string unit{};  // "nanoseconds", "count", "bytes".

  // For a count that stands for CPU time, such as cycles sampled at a frequency: the time between two samples, and
  // their mean weight. Each is 0 if unknown.
  int64_t interval_ns = 0;
  int64_t mean_weight = 0;
};

using Guid = std::array<char, 16>;

struct RecordType {
  std::string provider{};     // A tracepoint's system or an EventSource's name. May be empty.
  std::string name{};         // "sched_switch", "cycles:u". May be empty if the events have names.
  std::string category{};     // As Chrome and Perfetto have them, comma-separated.
  std::string source_name{};  // What `by_type` counts it as and --event selects: "sched:sched_switch".
  std::vector<Field> fields{};

  Metric metric{};
  bool is_main = false;       // The samples that a CPU profile, or any output with a single weight, shows.
  bool is_aggregate = false;  // A sample is the total of many, as in a profile: only its value counts.
  bool is_off_cpu = false;    // A sample is time spent waiting.

  // For sources that have them.
  std::optional<Guid> provider_guid{};
  std::optional<uint32_t> event_id{};
  uint64_t keywords = 0;
  uint8_t version = 0;
  uint8_t opcode = 0;
  uint8_t level = 0;

  const std::string& counted_name() const { return source_name.empty() ? name : source_name; }
};

// The size of every value of the field, or nothing if it varies.
std::optional<size_t> fixed_size(const Field& field);

// Appends packed field values as kArg attributes, for writers that have no use for a declared layout.
// GUIDs and file times become text.
void append_fields_as_args(const std::vector<Field>& fields, std::string_view packed, Buffer& attributes);

}  // namespace traceconv
