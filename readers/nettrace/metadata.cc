#include "readers/nettrace/metadata.h"

#include <algorithm>

namespace traceconv::nettrace {
namespace {

using wire::OptionTag;
using wire::TypeCode;

constexpr size_t kMaxFieldDepth = 32;

// The three ways in which files declare fields.
enum class Dialect : uint8_t { kV4, kV5, kV6 };

std::vector<WireField> parse_fields(ByteCursor& in, Dialect dialect, size_t depth);

bool is_array(TypeCode type) {
  return type == TypeCode::kArray || type == TypeCode::kFixedArray || type == TypeCode::kRelativeArray ||
         type == TypeCode::kAbsoluteArray;
}

WireField parse_type(ByteCursor& in, Dialect dialect, size_t depth) {
  if (depth > kMaxFieldDepth) in.fail("fields are nested too deeply");
  const uint64_t code = in.word(dialect == Dialect::kV6 ? 1 : 4, "field type");
  const auto last = static_cast<uint64_t>(dialect == Dialect::kV4 ? TypeCode::kUtf16String : TypeCode::kBool8);
  if (code == 0 || code == 2 || code > last) in.fail("unknown field type");
  WireField field{.type = static_cast<TypeCode>(code)};
  if (field.type == TypeCode::kStruct) field.children = parse_fields(in, dialect, depth + 1);
  if (!is_array(field.type)) return field;
  field.children.push_back(parse_type(in, dialect, depth + 1));
  if (field.type == TypeCode::kFixedArray) field.count = in.read<uint16_t>("array size");
  return field;
}

WireField parse_field(ByteCursor& in, Dialect dialect, size_t depth) {
  if (dialect == Dialect::kV4) {
    WireField field = parse_type(in, dialect, depth);
    field.name = read_utf16(in, "field name");
    return field;
  }
  const bool is_v6 = dialect == Dialect::kV6;
  ByteCursor sized = in.take(is_v6 ? in.read<uint16_t>("field size") : in.read<uint32_t>("field size") - 4, "field");
  std::string name = is_v6 ? read_utf8(sized, "field name") : read_utf16(sized, "field name");
  WireField field = parse_type(sized, dialect, depth);
  field.name = std::move(name);
  return field;
}

bool is_void(const WireField& field) {
  if (field.type == TypeCode::kStruct) return field.children.empty();
  return field.type == TypeCode::kFixedArray && (field.count == 0 || is_void(field.children[0]));
}

std::vector<WireField> parse_fields(ByteCursor& in, Dialect dialect, size_t depth) {
  std::vector<WireField> fields;
  for (uint64_t count = in.word(dialect == Dialect::kV6 ? 2 : 4, "field count"); count != 0; --count) {
    WireField field = parse_field(in, dialect, depth);
    if (is_void(field)) continue;
    if (is_array(field.type) && is_void(field.children[0])) in.fail("an array's items are empty");
    // EventSource.Write wraps its fields in a struct without a name.
    if (field.type == TypeCode::kStruct && field.name.empty()) {
      std::move(field.children.begin(), field.children.end(), std::back_inserter(fields));
    } else {
      fields.push_back(std::move(field));
    }
  }
  return fields;
}

std::vector<WireField> fields_or_none(ByteCursor& in, Dialect dialect) {
  try {
    return parse_fields(in, dialect, 0);
  } catch (const InputError&) {
    in.skip(in.remaining(), "fields");
    return {};
  }
}

// An option of unknown size hides those after it.
void parse_options(ByteCursor in, EventMetadata& metadata) {
  while (!in.empty()) {
    switch (static_cast<OptionTag>(in.read<uint8_t>("option"))) {
      case OptionTag::kOpcode:
        metadata.opcode = in.read<uint8_t>("opcode");
        break;
      case OptionTag::kKeywords:
        metadata.keywords = in.read<uint64_t>("keywords");
        break;
      case OptionTag::kMessage:
      case OptionTag::kDescription:
        read_utf8(in, "description");
        break;
      case OptionTag::kKeyValue:
        metadata.notes.read_pair(in);
        break;
      case OptionTag::kProviderGuid:
        metadata.provider_guid = load<Guid>(in.bytes(sizeof(Guid), "provider GUID").data());
        break;
      case OptionTag::kLevel:
        metadata.level = in.read<uint8_t>("level");
        break;
      case OptionTag::kVersion:
        metadata.version = in.read<uint8_t>("version");
        break;
      default:
        return;
    }
  }
}

}  // namespace

EventMetadata parse_metadata_v4(ByteCursor in) {
  constexpr uint8_t kOpcodeTag = 1;
  constexpr uint8_t kFieldsTag = 2;
  EventMetadata metadata;
  metadata.size = in.remaining();
  metadata.id = in.read<uint32_t>("metadata id");
  metadata.provider = read_utf16(in, "provider name");
  metadata.event_id = in.read<uint32_t>("event id");
  metadata.name = read_utf16(in, "event name");
  metadata.keywords = in.read<uint64_t>("keywords");
  metadata.version = static_cast<uint8_t>(in.read<uint32_t>("version"));
  metadata.level = static_cast<uint8_t>(in.read<uint32_t>("level"));
  if (!in.empty()) metadata.fields = fields_or_none(in, Dialect::kV4);
  while (in.remaining() > sizeof(uint32_t)) {
    const auto size = in.read<uint32_t>("tag size");
    const auto kind = in.read<uint8_t>("tag kind");
    ByteCursor tag = in.take(size, "tag");
    if (kind == kOpcodeTag) metadata.opcode = tag.read<uint8_t>("opcode");
    if (kind == kFieldsTag) metadata.fields = fields_or_none(tag, Dialect::kV5);
  }
  return metadata;
}

EventMetadata parse_metadata_v6(ByteCursor in) {
  EventMetadata metadata;
  metadata.size = in.remaining();
  metadata.id = static_cast<uint32_t>(in.varint("metadata id"));
  metadata.provider = read_utf8(in, "provider name");
  metadata.event_id = static_cast<uint32_t>(in.varint("event id"));
  metadata.name = read_utf8(in, "event name");
  metadata.fields = fields_or_none(in, Dialect::kV6);
  if (!in.empty()) parse_options(in.take(in.read<uint16_t>("size of the options"), "options"), metadata);
  return metadata;
}

}  // namespace traceconv::nettrace
