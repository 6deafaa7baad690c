#include "readers/perfetto/described_events.h"

#include <algorithm>

#include "converter/base/text/text.h"
#include "readers/common/linux/tracepoint.h"
#include "schemas/perfetto_numbers.h"

namespace traceconv::perfetto {
namespace {

using pftrace::SchemaField;

constexpr size_t kMaxDescribedFields = 256;

FieldKind field_kind_of(uint32_t kind) {
  switch (kind) {
    case SchemaField::STRING:
      return FieldKind::kString;
    case SchemaField::BYTES:
    case SchemaField::MESSAGE:
      return FieldKind::kBytes;
    case SchemaField::DOUBLE:
      return FieldKind::kDouble;
    case SchemaField::FLOAT:
      return FieldKind::kFloat;
    case SchemaField::INT32:
    case SchemaField::SFIXED32:
    case SchemaField::ENUM:
      return FieldKind::kInt32;
    case SchemaField::INT64:
    case SchemaField::SFIXED64:
    case SchemaField::SINT32:
    case SchemaField::SINT64:
      return FieldKind::kInt64;
    default:
      return FieldKind::kUint64;
  }
}

}  // namespace

// Every bundle repeats the schemas that it uses.
void DescribedEvents::describe(std::string_view event_schema) {
  using pftrace::EventSchema;
  const Message entry(event_schema);
  const uint64_t hash = hash_bytes(event_schema);
  const auto known = schemas_.find(entry[EventSchema::kNumber]);
  if (known != schemas_.end() && known->second.hash == hash) return;

  const Message message(entry.bytes(EventSchema::kMessage));
  const std::string_view group = entry.bytes(EventSchema::kGroup);
  RecordType type = tracepoint_type(group.empty() ? "ftrace" : group, message.bytes(pftrace::SchemaMessage::kName));
  Schema schema;
  message.each_message(pftrace::SchemaMessage::kFields, [&](const Message& field) {
    if (type.fields.size() == kMaxDescribedFields) throw MalformedMessage("an ftrace schema has more than 256 fields");
    schema.numbers.push_back(static_cast<uint32_t>(field[SchemaField::kNumber]));
    schema.kinds.push_back(static_cast<uint32_t>(field[SchemaField::kType]));
    type.fields.push_back({std::string(field.bytes(SchemaField::kName)), field_kind_of(schema.kinds.back())});
  });
  schema.hash = hash;
  schema.type = context_.trace.catalog.intern(type);
  if (known == schemas_.end()) charge_.add(static_cast<int64_t>(2 * sizeof(Schema) + 16 * type.fields.size()));
  schemas_[entry[EventSchema::kNumber]] = std::move(schema);
}

TypeId DescribedEvents::pack(const WireField& event, Buffer& fields) {
  const auto known = schemas_.find(event.number);
  if (known == schemas_.end()) return TypeId::kNone;
  const Schema& schema = known->second;
  values_.assign(schema.numbers.size(), {});
  for (WireReader in(event.bytes); in.more();) {
    const WireField field = in.next();
    const size_t index = std::ranges::find(schema.numbers, field.number) - schema.numbers.begin();
    if (index < values_.size()) {
      values_[index] = field;
    } else {
      context_.lose_numbered(kUnknownField, context_.trace.catalog[schema.type].name, field.number);
    }
  }
  fields.clear();
  for (size_t i = 0; i < values_.size(); ++i) {
    const FieldKind kind = field_kind_of(schema.kinds[i]);
    if (kind == FieldKind::kString || kind == FieldKind::kBytes) {
      const std::string_view bytes =
          kind == FieldKind::kString ? as_utf8(values_[i].bytes, repaired_) : values_[i].bytes;
      fields.put(static_cast<uint32_t>(bytes.size()));
      fields.append(bytes);
    } else if (kind == FieldKind::kFloat || kind == FieldKind::kInt32) {
      fields.put(static_cast<uint32_t>(values_[i].value));
    } else if (schema.kinds[i] == SchemaField::SINT32 || schema.kinds[i] == SchemaField::SINT64) {
      fields.put(unzigzag(values_[i].value));
    } else {
      fields.put(values_[i].value);
    }
  }
  return schema.type;
}

}  // namespace traceconv::perfetto
