// The viewer puts "debug." before the key of an annotation, and Chrome's queries look for keys without it. So args that
// were typed fields are written as such again, by a schema that is made from their values and comes last in the file.
#pragma once

#include <tsl/robin_set.h>

#include <map>
#include <mutex>
#include <string>

#include "converter/base/hash.h"
#include "converter/base/memory_budget.h"
#include "converter/ir/value.h"
#include "writers/perfetto/packets.h"

namespace traceconv::perfetto_writer {

// Workers add to it in any order, so a field's number and a message's name come from a hash of the path to it.
class TypedSchema {
 public:
  struct Field {
    uint64_t owner = 0;  // The id of the field that holds its message, or 0 for the event itself.
    uint64_t id = 0;
    uint32_t number = 0;
    uint32_t kind = 0;  // A SchemaField::Type, or 0 if the value has none.
    bool is_repeated = false;
  };

  explicit TypedSchema(MemoryBudget& budget) : charge_(budget, "argument schemas") {}

  // False if another field has its number. Safe on any thread.
  bool add(const Field& field, std::string_view name);
  // Nothing, if it is empty.
  void write(Buffer& packets) const;

 private:
  struct Named {
    Field field;
    std::string name;
  };

  void write_fields(uint64_t owner, uint32_t as, ProtoWriter& out) const;

  std::mutex mutex_;
  std::map<std::pair<uint64_t, uint32_t>, Named> fields_;  // By owner and number.
  MemoryCharge charge_;
};

// Each worker has its own.
class TypedFields {
 public:
  explicit TypedFields(TypedSchema& schema) : schema_(schema) {}

  // Writes a field of a TrackEvent. False, with nothing written, if protobuf has no type for the value.
  bool write(std::string_view key, const Value& value, ProtoWriter& out);

 private:
  bool declare(uint64_t owner, std::string_view key, const Value& value);

  TypedSchema& schema_;
  tsl::robin_set<uint64_t, NumberHash> declared_;
};

}  // namespace traceconv::perfetto_writer
