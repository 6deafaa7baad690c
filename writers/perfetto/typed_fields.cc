#include "writers/perfetto/typed_fields.h"

#include <fmt/format.h>

namespace traceconv::perfetto_writer {
namespace {

using pftrace::SchemaField;

// Above the numbers that Perfetto and protobuf have given out, and within the 24 bits that the trace processor reads.
constexpr uint32_t kFirstTypedNumber = 20'000;
constexpr uint32_t kTypedNumbers = (1 << 24) - kFirstTypedNumber;

uint32_t schema_kind(ValueKind kind) {
  switch (kind) {
    case ValueKind::kBool:
      return SchemaField::BOOL;
    case ValueKind::kInt:
      return SchemaField::INT64;
    case ValueKind::kUint:
      return SchemaField::UINT64;
    case ValueKind::kDouble:
      return SchemaField::DOUBLE;
    case ValueKind::kString:
      return SchemaField::STRING;
    case ValueKind::kObject:
      return SchemaField::MESSAGE;
    default:
      return 0;
  }
}

TypedSchema::Field typed_field(uint64_t owner, std::string_view key, const Value& value) {
  const bool is_array = value.kind == ValueKind::kArray;
  const uint32_t kind =
      schema_kind(is_array && !value.bytes.empty() ? ValueReader(value.bytes).value().kind : value.kind);
  const uint64_t id = hash_pair(hash_pair(owner, hash_bytes(key)), 2 * kind + (is_array ? 1 : 0));
  return {owner, id, static_cast<uint32_t>(kFirstTypedNumber + id % kTypedNumbers), kind, is_array};
}

// An array's items, or else the value itself.
template <typename Use>
void each_item(const Value& value, Use use) {
  if (value.kind != ValueKind::kArray) return use(value);
  for (ValueReader in(value.bytes); in.more();) use(in.value());
}

void write_typed(uint64_t owner, std::string_view key, const Value& value, ProtoWriter& out) {
  const TypedSchema::Field field = typed_field(owner, key, value);
  each_item(value, [&](const Value& item) {
    if (item.kind == ValueKind::kDouble) return out.fixed64(field.number, item.bits);
    if (item.kind == ValueKind::kString) return out.bytes(field.number, item.bytes);
    if (item.kind != ValueKind::kObject) return out.number(field.number, item.bits);
    out.message(field.number, [&] {
      for (ValueReader in(item.bytes); in.more();) {
        const std::string_view inner = in.key();
        write_typed(field.id, inner, in.value(), out);
      }
    });
  });
}

}  // namespace

bool TypedFields::write(std::string_view key, const Value& value, ProtoWriter& out) {
  if (!declare(0, key, value)) return false;
  write_typed(0, key, value, out);
  return true;
}

bool TypedFields::declare(uint64_t owner, std::string_view key, const Value& value) {
  const TypedSchema::Field field = typed_field(owner, key, value);
  if (field.kind == 0 || (!declared_.contains(field.id) && !schema_.add(field, key))) return false;
  declared_.insert(field.id);
  bool fits = true;
  each_item(value, [&](const Value& item) {
    fits = fits && schema_kind(item.kind) == field.kind;
    if (item.kind != ValueKind::kObject) return;
    for (ValueReader in(item.bytes); fits && in.more();) {
      const std::string_view inner = in.key();
      fits = declare(field.id, inner, in.value());
    }
  });
  return fits;
}

bool TypedSchema::add(const Field& field, std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = fields_.try_emplace({field.owner, field.number}, Named{field, std::string(name)});
  if (is_new) charge_.add(static_cast<int64_t>(2 * (sizeof(Named) + name.size())) + 64);
  return entry->second.field.id == field.id;
}

void TypedSchema::write_fields(uint64_t owner, uint32_t as, ProtoWriter& out) const {
  for (auto at = fields_.lower_bound({owner, 0}); at != fields_.end() && at->first.first == owner; ++at) {
    const Field& field = at->second.field;
    out.message(as, [&] {
      out.bytes(SchemaField::kName, at->second.name);
      if (owner == 0) out.bytes(SchemaField::kExtendee, ".perfetto.protos.TrackEvent");
      out.number(SchemaField::kNumber, field.number);
      out.number(SchemaField::kLabel, field.is_repeated ? SchemaField::REPEATED : SchemaField::OPTIONAL);
      out.number(SchemaField::kType, field.kind);
      if (field.kind == SchemaField::MESSAGE)
        out.bytes(SchemaField::kTypeName, fmt::format(".traceconv.M{:x}", field.id));
    });
  }
}

void TypedSchema::write(Buffer& packets) const {
  using pftrace::SchemaFile;
  if (fields_.empty()) return;
  ProtoWriter out(packets);
  const auto write_file = [&] {
    out.bytes(SchemaFile::kName, "traceconv_args.proto");
    out.bytes(SchemaFile::kPackage, "traceconv");
    for (const auto& entry : fields_) {
      const Field& field = entry.second.field;
      if (field.kind != SchemaField::MESSAGE) continue;
      out.message(SchemaFile::kMessages, [&] {
        out.bytes(pftrace::SchemaMessage::kName, fmt::format("M{:x}", field.id));
        write_fields(field.id, pftrace::SchemaMessage::kFields, out);
      });
    }
    write_fields(0, SchemaFile::kExtensions, out);
  };
  write_packet(out, kEventSequence, [&] {
    out.message(pftrace::TracePacket::kExtensionDescriptor, [&] {
      out.message(pftrace::ExtensionDescriptor::kSchemas, [&] { out.message(pftrace::SchemaSet::kFiles, write_file); });
    });
  });
}

}  // namespace traceconv::perfetto_writer
