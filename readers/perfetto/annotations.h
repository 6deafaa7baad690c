// Debug annotations: named values, which may nest.
#pragma once

#include <optional>
#include <string>

#include "converter/ir/attributes.h"
#include "converter/ir/limits.h"
#include "readers/perfetto/json_value.h"
#include "readers/perfetto/sequence.h"

namespace traceconv::perfetto {

// Writes text from the input, which may not be UTF-8.
void write_text(ValueWriter out, std::string_view text);

// A short reference can stand for a long text, so arguments can outgrow their packet.
inline void check_size(const Buffer& attributes) {
  if (attributes.size() > kMaxRecordSize) throw MalformedMessage("an event's arguments take more than 64 MiB");
}

class Annotations {
 public:
  // What an annotation may need beyond its own bytes.
  class Surroundings {
   public:
    virtual ~Surroundings() = default;
    virtual std::string_view interned(Table table, uint64_t iid) = 0;
    virtual void write_message(std::string_view type_name, std::string_view message, size_t depth) = 0;
    virtual void lose_field(uint32_t number) = 0;
  };
  enum class Position : uint8_t { kArg, kInObject, kInArray };

  // All that it writes goes to `attributes`.
  Annotations(Surroundings& surroundings, Buffer& attributes)
      : surroundings_(surroundings), attributes_(attributes), out_(attributes) {}

  void add(std::string_view bytes, Position position = Position::kArg, size_t depth = 0);
  // The same as an argument, but if its name is interned, only the value is written and the name's id returned.
  std::optional<uint64_t> add_but_interned_name(std::string_view bytes);
  // Writes one value: what the text spells, or else the text.
  void write_json(std::string_view text, size_t depth);

 private:
  struct Annotation;

  void parse(std::string_view bytes, Annotation& annotation);
  void read_rare_field(const WireField& field, Annotation& annotation);
  void write_value(const Annotation& annotation, std::string_view bytes, size_t depth);
  void write_nested(std::string_view bytes, size_t depth);

  Surroundings& surroundings_;
  Buffer& attributes_;
  ValueWriter out_;
  JsonValues json_;
  std::string repaired_name_;
};

}  // namespace traceconv::perfetto
