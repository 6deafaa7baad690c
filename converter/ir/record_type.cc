#include "converter/ir/record_type.h"

#include <fmt/format.h>

#include <ctime>

#include "converter/base/byte_cursor.h"
#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"

namespace traceconv {
namespace {

std::string guid_text(std::string_view guid) {
  return fmt::format("{:08x}-{:04x}-{:04x}-{}-{}", load<uint32_t>(guid.data()), load<uint16_t>(guid.data() + 4),
                     load<uint16_t>(guid.data() + 6), to_hex(guid.substr(8, 2)), to_hex(guid.substr(10)));
}

std::string file_time_text(uint64_t steps) {
  constexpr uint64_t kStepsPerSecond = 10'000'000;
  constexpr time_t kSecondsFrom1601To1970 = 11'644'473'600;
  const time_t seconds = static_cast<time_t>(steps / kStepsPerSecond) - kSecondsFrom1601To1970;
  tm utc{};
  ::gmtime_r(&seconds, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:07}Z", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
                     utc.tm_hour, utc.tm_min, utc.tm_sec, steps % kStepsPerSecond);
}

void write_field_value(const Field& field, ByteCursor& in, ValueWriter out) {
  const char* name = field.name.c_str();
  switch (field.kind) {
    case FieldKind::kBool:
      return out.boolean(in.read<uint8_t>(name) != 0);
    case FieldKind::kInt8:
      return out.integer(in.read<int8_t>(name));
    case FieldKind::kUint8:
      return out.unsigned_integer(in.read<uint8_t>(name));
    case FieldKind::kInt16:
      return out.integer(in.read<int16_t>(name));
    case FieldKind::kUint16:
      return out.unsigned_integer(in.read<uint16_t>(name));
    case FieldKind::kInt32:
      return out.integer(in.read<int32_t>(name));
    case FieldKind::kUint32:
      return out.unsigned_integer(in.read<uint32_t>(name));
    case FieldKind::kInt64:
      return out.integer(in.read<int64_t>(name));
    case FieldKind::kUint64:
      return out.unsigned_integer(in.read<uint64_t>(name));
    case FieldKind::kPointer:
      return out.pointer(in.read<uint64_t>(name));
    case FieldKind::kFloat:
      return out.real(in.read<float>(name));
    case FieldKind::kDouble:
      return out.real(in.read<double>(name));
    case FieldKind::kFileTime:
      return out.string(file_time_text(in.read<uint64_t>(name)));
    case FieldKind::kGuid:
      return out.string(guid_text(in.bytes(sizeof(Guid), name)));
    case FieldKind::kString:
      return out.string(in.bytes(in.read<uint32_t>(name), name));
    case FieldKind::kBytes:
      return out.bytes(in.bytes(in.read<uint32_t>(name), name));
    case FieldKind::kArray: {
      const size_t array = out.begin_array();
      for (uint32_t left = field.count != 0 ? field.count : in.read<uint32_t>(name); left != 0; --left) {
        write_field_value(field.children.front(), in, out);
      }
      return out.end(array);
    }
    case FieldKind::kStruct: {
      const size_t object = out.begin_object();
      for (const Field& child : field.children) {
        out.key(child.name);
        write_field_value(child, in, out);
      }
      return out.end(object);
    }
  }
}

}  // namespace

std::optional<size_t> fixed_size(const Field& field) {
  switch (field.kind) {
    case FieldKind::kBool:
    case FieldKind::kInt8:
    case FieldKind::kUint8:
      return 1;
    case FieldKind::kInt16:
    case FieldKind::kUint16:
      return 2;
    case FieldKind::kInt32:
    case FieldKind::kUint32:
    case FieldKind::kFloat:
      return 4;
    case FieldKind::kInt64:
    case FieldKind::kUint64:
    case FieldKind::kPointer:
    case FieldKind::kDouble:
    case FieldKind::kFileTime:
      return 8;
    case FieldKind::kGuid:
      return sizeof(Guid);
    case FieldKind::kString:
    case FieldKind::kBytes:
      return std::nullopt;
    case FieldKind::kArray:
    case FieldKind::kStruct:
      break;
  }
  const size_t repeats = field.kind == FieldKind::kArray ? field.count : 1;
  size_t total = 0;
  for (const Field& child : field.children) {
    const std::optional<size_t> size = fixed_size(child);
    if (!size || __builtin_add_overflow(total, *size, &total)) return std::nullopt;
  }
  if (repeats == 0 || __builtin_mul_overflow(total, repeats, &total)) return std::nullopt;
  return total;
}

void append_fields_as_args(const std::vector<Field>& fields, std::string_view packed, Buffer& attributes) {
  ByteCursor in(packed, {"an event's fields", 0});
  for (const Field& field : fields) write_field_value(field, in, add_arg(attributes, field.name));
}

}  // namespace traceconv
