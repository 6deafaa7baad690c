// Arguments that are protobuf messages, decoded by the schemas that the trace carries.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "readers/perfetto/annotations.h"
#include "readers/perfetto/context.h"

namespace traceconv::perfetto {

// Says that the next arg, of that key, is a typed field.
void mark_as_typed(Buffer& attributes, std::string_view key);

class TypedArgs {
 public:
  // Writes the key and the value of a debug annotation, which typed messages may hold.
  using AnnotationWriter = std::function<void(std::string_view annotation, size_t depth)>;

  // All that it writes goes to `attributes`.
  TypedArgs(Context& context, Buffer& attributes, AnnotationWriter write_annotation);

  void add_schemas(std::string_view extension_descriptor);

  // Adds a field of a TrackEvent as an argument, or counts it as lost.
  void add_event_field(const WireField& field);
  // Writes one value: an object, or the bytes themselves if the type is unknown.
  void write_message(std::string_view type_name, std::string_view message, size_t depth);

 private:
  struct Type;
  struct FieldSchema {
    std::string name;
    int kind = 0;  // A SchemaField::Type.
    bool is_repeated = false;
    const Type* type = nullptr;  // Of a message or an enum.
  };
  // A message or an enum. One that is only referred to is empty.
  struct Type {
    std::string name;
    NumberMap<std::unique_ptr<FieldSchema>> fields;  // They stay put while schemas are added in mid-message.
    NumberMap<std::string> values;
  };

  Type& type_named(std::string_view name);
  void add_builtin_schemas();
  void add_message(const std::string& scope, const Message& schema, size_t depth);
  void add_enum(const std::string& scope, const Message& schema);
  void add_field(Type& owner, const Message& schema);
  void add_extension(const Message& schema);
  bool load_more();
  const FieldSchema* find_field(const Type& type, uint32_t number);

  void write_fields(const Type& type, std::string_view message, size_t depth);
  void write_items(const FieldSchema& schema, const WireField& field, size_t depth);
  void write_item(const FieldSchema& schema, const WireField& field, size_t depth);

  Context& context_;
  Buffer& attributes_;
  ValueWriter out_;
  AnnotationWriter write_annotation_;
  std::map<std::string, Type, std::less<>> types_;
  Lookahead later_schemas_;
  MemoryCharge charge_;
  Type& track_event_;
  const Type& annotation_;
};

}  // namespace traceconv::perfetto
