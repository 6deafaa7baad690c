#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "converter/ir/event.h"
#include "converter/ir/workspace.h"
#include "readers/nettrace/payload.h"
#include "readers/nettrace/runtime_events.h"
#include "readers/nettrace/tracepoints.h"

namespace traceconv::nettrace {

// One kind of event of a file: what it means, and the record types that its payloads turn out to have.
// Its methods are safe on any thread.
class EventClass {
 public:
  // A second record type that some events of the class have.
  enum class Flavour : uint8_t { kUsual, kWaiting, kCommittedUsage };

  struct Decoded {
    TypeId type;
    bool is_malformed;  // The payload does not fit the declared fields, and is kept as bytes.
  };

  EventClass(const EventMetadata& metadata, const FileHeader& header, bool is_one_collect, Catalog& catalog);

  // Appends the payload's values to `fields`, and those that were args to `attributes`.
  Decoded decode(std::string_view payload, Flavour flavour, Buffer& fields, Buffer& attributes);
  // The type of a payload that fits exactly.
  TypeId exact_type(Flavour flavour) { return type_for({static_cast<uint32_t>(fields_.size()), false, flavour}); }
  const RecordType& type() const { return type_; }

  Meaning meaning;
  std::string slice_name;
  uint64_t slice_hash = 0;  // Of the provider and the slice's name.
  uint64_t rowless_events = 0;
  SchedEvent sched_event = SchedEvent::kNone;
  int64_t unit_ns = 0;  // Of a sample's Value, if it counts intervals of CPU time.

  // Of Meaning::kOurs.
  wire::Role role = wire::Role::kInstant;
  uint32_t traits = 0;
  bool has_role_fields = false;

 private:
  struct Variant {
    uint32_t field_count;
    bool has_rest;
    Flavour flavour;
    bool operator==(const Variant&) const = default;
  };

  void describe_foreign(const EventMetadata& metadata, const FileHeader& header, bool is_one_collect);
  void describe_ours(const EventMetadata& metadata);
  void describe_metric(const EventMetadata& metadata);
  TypeId type_for(const Variant& variant);
  TypeId find_type(const Variant& variant);

  Catalog& catalog_;
  RecordType type_;  // Without its fields.
  std::vector<WireField> fields_;
  bool has_versions_ = false;  // A payload may end after any field.
  std::vector<WireField> wire_args_;
  std::vector<Field> args_;
  std::mutex mutex_;  // For `types_`.
  std::vector<std::pair<Variant, TypeId>> types_;
  std::array<std::atomic<uint64_t>, 3> last_{};  // By flavour: the rest of a variant, and in the low half its type.
};

}  // namespace traceconv::nettrace
