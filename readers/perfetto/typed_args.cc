#include "readers/perfetto/typed_args.h"

#include "converter/base/text/text.h"
#include "schemas/perfetto_numbers.h"
#include "schemas/perfetto_properties.h"

namespace traceconv::perfetto {
namespace {

using pftrace::SchemaField;
using pftrace::SchemaFile;
using pftrace::SchemaMessage;

// No packet below this size holds a schema with a field, which lets the search skip most events unread.
constexpr size_t kMinSchemaPacketSize = 48;
constexpr size_t kMaxTypeNameSize = 1024;

// Fields of TrackEvent that Chrome writes without a schema. Each is a message, of which a row is one field.
constexpr struct {
  uint32_t event_field;
  std::string_view message;
  uint32_t number;
  std::string_view name;
  int kind;
  bool is_repeated = false;
} kBuiltinFields[] = {
    {25, "chrome_user_event", 1, "action", SchemaField::STRING},
    {25, "chrome_user_event", 2, "action_hash", SchemaField::UINT64},
    {26, "chrome_keyed_service", 1, "name", SchemaField::STRING},
    {27, "chrome_legacy_ipc", 1, "message_class", SchemaField::INT32},
    {27, "chrome_legacy_ipc", 2, "message_line", SchemaField::UINT32},
    {28, "chrome_histogram_sample", 1, "name_hash", SchemaField::UINT64},
    {28, "chrome_histogram_sample", 2, "name", SchemaField::STRING},
    {28, "chrome_histogram_sample", 3, "sample", SchemaField::INT64},
    {35, "chrome_message_pump", 1, "sent_messages_in_queue", SchemaField::BOOL},
    {38, "chrome_mojo_event_info", 1, "watcher_notify_interface_tag", SchemaField::STRING},
    {38, "chrome_mojo_event_info", 2, "ipc_hash", SchemaField::UINT32},
    {38, "chrome_mojo_event_info", 3, "mojo_interface_tag", SchemaField::STRING},
    {38, "chrome_mojo_event_info", 4, "mojo_interface_method_iid", SchemaField::UINT64},
    {38, "chrome_mojo_event_info", 5, "is_reply", SchemaField::BOOL},
    {38, "chrome_mojo_event_info", 6, "payload_size", SchemaField::UINT64},
    {38, "chrome_mojo_event_info", 7, "data_num_bytes", SchemaField::UINT64},
    {43, "chrome_content_settings_event_info", 1, "number_of_exceptions", SchemaField::UINT32},
    {49, "chrome_active_processes", 1, "pid", SchemaField::INT32, true},
};

}  // namespace

void mark_as_typed(Buffer& attributes, std::string_view key) {
  constexpr std::string_view kPrefix = perfetto_property::kTypedPrefix;
  attributes.put(AttributeKind::kProperty);
  attributes.put_varint(kPrefix.size() + key.size());
  attributes.append(kPrefix);
  attributes.append(key);
  ValueWriter(attributes).null();
}

TypedArgs::TypedArgs(Context& context, Buffer& attributes, AnnotationWriter write_annotation)
    : context_(context),
      attributes_(attributes),
      out_(attributes),
      write_annotation_(std::move(write_annotation)),
      later_schemas_(context.input, pftrace::TracePacket::kExtensionDescriptor, kMinSchemaPacketSize),
      charge_(context.trace.budget, "argument schemas"),
      track_event_(type_named("perfetto.protos.TrackEvent")),
      annotation_(type_named("perfetto.protos.DebugAnnotation")) {
  add_builtin_schemas();
}

void TypedArgs::add_builtin_schemas() {
  for (const auto& field : kBuiltinFields) {
    Type& message = type_named(field.message);
    message.fields[field.number] =
        std::make_unique<FieldSchema>(FieldSchema{std::string(field.name), field.kind, field.is_repeated});
    track_event_.fields[field.event_field] =
        std::make_unique<FieldSchema>(FieldSchema{std::string(field.message), SchemaField::MESSAGE, false, &message});
  }
}

TypedArgs::Type& TypedArgs::type_named(std::string_view name) {
  if (name.starts_with('.')) name.remove_prefix(1);
  if (name.size() > kMaxTypeNameSize) throw MalformedMessage("a type's name is longer than 1024 bytes");
  if (const auto known = types_.find(name); known != types_.end()) return known->second;
  charge_.add(static_cast<int64_t>(sizeof(Type) + 2 * name.size()));
  return types_.emplace(name, Type{.name = repair_utf8(name.substr(name.rfind('.') + 1))}).first->second;
}

void TypedArgs::add_schemas(std::string_view extension_descriptor) {
  const Message descriptor(extension_descriptor);
  std::string_view schemas = descriptor.bytes(pftrace::ExtensionDescriptor::kSchemas);
  Buffer unpacked;
  if (descriptor.has(pftrace::ExtensionDescriptor::kGzippedSchemas)) {
    try {
      decompress(Codec::kGzip, descriptor.bytes(pftrace::ExtensionDescriptor::kGzippedSchemas), kMaxRecordSize,
                 context_.place(), unpacked);
    } catch (const InputError&) {
      throw MalformedMessage("the compressed schemas are damaged or too large");
    }
    schemas = unpacked.view();
  }
  Message(schemas).each_message(pftrace::SchemaSet::kFiles, [&](const Message& file) {
    const std::string scope(file.bytes(SchemaFile::kPackage));
    file.each_message(SchemaFile::kMessages, [&](const Message& inner) { add_message(scope, inner, 0); });
    file.each_message(SchemaFile::kEnums, [&](const Message& inner) { add_enum(scope, inner); });
    file.each_message(SchemaFile::kExtensions, [&](const Message& inner) { add_extension(inner); });
  });
}

void TypedArgs::add_message(const std::string& scope, const Message& schema, size_t depth) {
  if (depth == kMaxNesting) throw MalformedMessage("schemas are nested more than 200 deep");
  const std::string name = (scope + ".").append(schema.bytes(SchemaMessage::kName));
  Type& type = type_named(name);
  schema.each_message(SchemaMessage::kFields, [&](const Message& inner) { add_field(type, inner); });
  schema.each_message(SchemaMessage::kEnums, [&](const Message& inner) { add_enum(name, inner); });
  schema.each_message(SchemaMessage::kExtensions, [&](const Message& inner) { add_extension(inner); });
  schema.each_message(SchemaMessage::kMessages, [&](const Message& inner) { add_message(name, inner, depth + 1); });
}

void TypedArgs::add_enum(const std::string& scope, const Message& schema) {
  Type& type = type_named((scope + ".").append(schema.bytes(pftrace::SchemaEnum::kName)));
  schema.each_message(pftrace::SchemaEnum::kValues, [&](const Message& value) {
    const std::string_view name = value.bytes(pftrace::SchemaEnumValue::kName);
    const auto number = static_cast<uint32_t>(value[pftrace::SchemaEnumValue::kNumber]);
    if (type.values.try_emplace(number, repair_utf8(name)).second) charge_.add(static_cast<int64_t>(name.size()) + 96);
  });
}

void TypedArgs::add_extension(const Message& schema) {
  add_field(type_named(schema.bytes(SchemaField::kExtendee)), schema);
}

// The first definition of a number stands.
void TypedArgs::add_field(Type& owner, const Message& schema) {
  const uint64_t number = schema[SchemaField::kNumber];
  if (owner.fields.contains(number)) return;
  FieldSchema field{repair_utf8(schema.bytes(SchemaField::kName)), schema.as_int32(SchemaField::kType),
                    schema[SchemaField::kLabel] == SchemaField::REPEATED,
                    &type_named(schema.bytes(SchemaField::kTypeName))};
  charge_.add(static_cast<int64_t>(2 * sizeof(FieldSchema) + field.name.size()));
  owner.fields[number] = std::make_unique<FieldSchema>(std::move(field));
}

// Chrome's schemas come in the middle of its events.
bool TypedArgs::load_more() {
  return later_schemas_.advance([&](std::string_view descriptor) { add_schemas(descriptor); });
}

const TypedArgs::FieldSchema* TypedArgs::find_field(const Type& type, uint32_t number) {
  do {
    if (const auto found = type.fields.find(number); found != type.fields.end()) return found->second.get();
  } while (load_more());
  context_.lose_numbered(kUnknownField, type.name, number);
  return nullptr;
}

void TypedArgs::add_event_field(const WireField& field) {
  const FieldSchema* schema = find_field(track_event_, field.number);
  if (schema == nullptr) return;
  mark_as_typed(attributes_, schema->name);
  add_arg(attributes_, schema->name);
  if (!schema->is_repeated) return write_item(*schema, field, 0);
  const size_t array = out_.begin_array();
  write_items(*schema, field, 1);
  out_.end(array);
}

void TypedArgs::write_message(std::string_view type_name, std::string_view message, size_t depth) {
  const Type& type = type_named(type_name);
  while (type.fields.empty() && load_more()) continue;
  write_fields(type, message, depth);
}

void TypedArgs::write_fields(const Type& type, std::string_view message, size_t depth) {
  if (depth + 2 >= kMaxNesting) throw MalformedMessage("arguments are nested more than 200 deep");
  if (type.fields.empty() && !message.empty() && &type != &annotation_) return out_.bytes(message);
  const size_t object = out_.begin_object();
  if (&type == &annotation_) {
    write_annotation_(message, depth + 1);
    return out_.end(object);
  }
  const FieldSchema* repeating = nullptr;  // The field whose array is open.
  size_t array = 0;
  for (WireReader in(message); in.more();) {
    const WireField field = in.next();
    const FieldSchema* schema = find_field(type, field.number);
    if (schema == nullptr) continue;
    if (schema->type == &annotation_) {  // It has a key of its own, which Chrome and the viewer put in this object.
      if (std::exchange(repeating, nullptr) != nullptr) out_.end(array);
      write_annotation_(field.bytes, depth + 1);
      check_size(attributes_);
      continue;
    }
    if (schema != repeating) {
      if (repeating != nullptr) out_.end(array);
      repeating = schema->is_repeated ? schema : nullptr;
      out_.key(schema->name);
      if (repeating != nullptr) array = out_.begin_array();
    }
    repeating != nullptr ? write_items(*schema, field, depth + 2) : write_item(*schema, field, depth + 1);
    check_size(attributes_);
  }
  if (repeating != nullptr) out_.end(array);
  out_.end(object);
}

// One occurrence of a repeated field, which holds many numbers if it is packed.
void TypedArgs::write_items(const FieldSchema& schema, const WireField& field, size_t depth) {
  const auto write = [&](uint64_t value) {
    write_item(schema, {.value = value}, depth);
    check_size(attributes_);
  };
  switch (schema.kind) {
    case SchemaField::STRING:
    case SchemaField::BYTES:
    case SchemaField::MESSAGE:
      return write_item(schema, field, depth);
    case SchemaField::DOUBLE:
    case SchemaField::FIXED64:
    case SchemaField::SFIXED64:
      return field.each_fixed<uint64_t>(write);
    case SchemaField::FLOAT:
    case SchemaField::FIXED32:
    case SchemaField::SFIXED32:
      return field.each_fixed<uint32_t>(write);
    default:
      return field.each_varint(write);
  }
}

void TypedArgs::write_item(const FieldSchema& schema, const WireField& field, size_t depth) {
  switch (schema.kind) {
    case SchemaField::MESSAGE:
      return write_fields(*schema.type, field.bytes, depth);
    case SchemaField::STRING:
      return write_text(out_, field.bytes);
    case SchemaField::BYTES:
      return out_.bytes(field.bytes);
    case SchemaField::BOOL:
      return out_.boolean(field.value != 0);
    case SchemaField::DOUBLE:
      return out_.real(field.as_double());
    case SchemaField::FLOAT:
      return out_.real(std::bit_cast<float>(static_cast<uint32_t>(field.value)));
    case SchemaField::INT64:
    case SchemaField::SFIXED64:
      return out_.integer(field.as_int());
    case SchemaField::SINT32:
    case SchemaField::SINT64:
      return out_.integer(unzigzag(field.value));
    case SchemaField::ENUM:
      if (const auto named = schema.type->values.find(static_cast<uint32_t>(field.value));
          named != schema.type->values.end()) {
        return out_.string(named->second);
      }
      [[fallthrough]];
    case SchemaField::INT32:
    case SchemaField::SFIXED32:
      return out_.integer(static_cast<int32_t>(field.value));
    default:
      return out_.unsigned_integer(field.value);
  }
}

}  // namespace traceconv::perfetto
