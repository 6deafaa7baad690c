#include "readers/common/linux/event_header.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include "converter/base/byte_cursor.h"
#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "readers/common/linux/scan.h"
#include "readers/common/wide_text.h"

namespace traceconv {
namespace {

// Attributes may follow a name after a semicolon. Two of those stand for one in the name.
std::string name_without_attributes(std::string_view text) {
  std::string name;
  for (size_t i = 0; i < text.size() && (text[i] != ';' || text.substr(++i).starts_with(';')); ++i) name += text[i];
  return repair_utf8(name);
}

// Walks an event's metadata and its values side by side.
class EventHeaderFields {
 public:
  EventHeaderFields(ByteCursor values, Buffer& to) : values_(values), to_(to), out_(to), start_(to.size()) {}

  void add_all(ByteCursor metadata) {
    while (!metadata.empty()) {
      const Declared field = read_declared(metadata);
      add_arg(to_, field.name);
      add_field(field, metadata, 0);
    }
  }

 private:
  static constexpr int kMaxDepth = 8;
  // Arrays of structs repeat their keys, and may hold no bytes at all.
  static constexpr size_t kMaxSteps = 1 << 17;
  static constexpr size_t kMaxOutput = 1 << 20;

  enum Encoding : uint8_t { kStruct = 1, kValue8, kValue128 = 6, kEnded8, kCounted8 = 10, kCountedBytes = 13 };
  enum Format : uint8_t {
    kDefault,
    kUnsigned,
    kSigned,
    kHex,
    kErrno,
    kPid,
    kTime,
    kBool,
    kFloat,
    kBytes,
    kLatin1,
    kUtf,
    kUtfWithMark,
    kXml,
    kJson,
    kUuid,
    kPort,
    kAddress,
    kOldAddress
  };
  struct Declared {
    std::string name;
    uint8_t encoding = 0;
    uint8_t format = kDefault;  // Of a struct, the number of its fields.
    bool is_array = false;
    std::optional<uint16_t> count{};  // Of an array, unless its values start with it.
  };

  void step() {
    if (++steps_ > kMaxSteps || to_.size() - start_ > kMaxOutput) values_.fail("the event expands too much");
  }

  Declared read_declared(ByteCursor& in) {
    step();
    const std::string_view name = in.c_string("name of a field");
    steps_ += name.size() / 64;
    Declared field{name_without_attributes(name)};
    const auto encoding = in.read<uint8_t>("encoding");
    const uint8_t format = (encoding & 0x80) != 0 ? in.read<uint8_t>("format") : 0;
    if ((format & 0x80) != 0) in.skip(2, "tag");
    if ((encoding & 0x20) != 0) field.count = in.read<uint16_t>("length of an array");
    field.encoding = encoding & 0x1f;
    field.format = format & 0x7f;
    field.is_array = (encoding & 0x60) != 0;
    if (field.encoding == 0 || field.encoding > kCountedBytes || (encoding & 0x60) == 0x60) in.fail("unknown encoding");
    return field;
  }

  void skip_members(const Declared& field, ByteCursor& metadata) {
    for (size_t left = field.encoding == kStruct ? field.format : 0; left > 0 && !metadata.empty(); --left) {
      const Declared member = read_declared(metadata);
      left += member.encoding == kStruct ? member.format : 0;
    }
  }

  void add_field(const Declared& field, ByteCursor& metadata, int depth) {
    if (!field.is_array) return add_item(field, metadata, depth);
    const size_t begun = out_.begin_array();
    for (int left = field.count ? *field.count : values_.read<uint16_t>("length of an array"); left > 0; --left) {
      ByteCursor members = metadata;
      add_item(field, members, depth);
    }
    out_.end(begun);
    skip_members(field, metadata);
  }

  void add_item(const Declared& field, ByteCursor& metadata, int depth) {
    step();
    if (field.encoding == kStruct) return add_struct(field.format, metadata, depth);
    if (field.encoding <= kValue128) {
      const std::string_view bytes = values_.bytes(size_t{1} << (field.encoding - kValue8), "value");
      if (!add_formatted(field.format, bytes) && !add_formatted(kUnsigned, bytes)) out_.bytes(bytes);
      return;
    }
    const size_t unit = field.encoding == kCountedBytes ? 1 : size_t{1} << ((field.encoding - kEnded8) % 3);
    const std::string_view bytes = field.encoding < kCounted8
                                       ? read_until_zero(unit)
                                       : values_.bytes(values_.read<uint16_t>("length") * unit, "text");
    if (field.format == kBytes) return out_.bytes(bytes);
    if (field.format >= kLatin1 && field.format <= kJson) return add_text(field.format, bytes, unit);
    // Counted bytes may hold a value of fixed size, or none.
    if (field.encoding >= kCounted8 && unit == 1 && field.format != kDefault) {
      if (bytes.empty()) return out_.null();
      if (add_formatted(field.format, bytes)) return;
    }
    field.encoding == kCountedBytes ? out_.bytes(bytes) : add_text(kUtf, bytes, unit);
  }

  // The last struct may declare more members than follow.
  void add_struct(int members, ByteCursor& metadata, int depth) {
    if (depth == kMaxDepth) metadata.fail("structs are nested too deeply");
    const size_t begun = out_.begin_object();
    for (; members > 0 && !metadata.empty(); --members) {
      const Declared member = read_declared(metadata);
      out_.key(member.name);
      add_field(member, metadata, depth + 1);
    }
    out_.end(begun);
  }

  // Text that lacks its end runs to the end of the event.
  std::string_view read_until_zero(size_t unit) {
    const std::string_view rest = values_.rest();
    const size_t size = wide_text_size(rest, unit);
    values_.skip(std::min(size + unit, rest.size()), "text");
    return rest.substr(0, size);
  }

  // False if the format does not go with that many bytes.
  bool add_formatted(uint8_t format, std::string_view bytes) {
    const size_t size = bytes.size();
    const auto number = [&](bool is_signed) { return load_number(bytes.data(), size, values_.order(), is_signed); };
    const bool is_number = size <= 8 && std::has_single_bit(size);
    if (format == kBytes) {
      out_.bytes(bytes);
    } else if (format == kUuid && size == 16) {
      const std::string hex = to_hex(bytes);
      out_.string(fmt::format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4),
                              hex.substr(16, 4), hex.substr(20)));
    } else if ((format == kAddress || format == kOldAddress) && (size == 4 || size == 16)) {
      char text[INET6_ADDRSTRLEN];
      out_.string(inet_ntop(size == 4 ? AF_INET : AF_INET6, bytes.data(), text, sizeof(text)));
    } else if (!is_number) {
      return false;
    } else if (format == kPort && size == 2) {
      out_.unsigned_integer(load<uint16_t>(bytes.data(), ByteOrder::kBig));
    } else if (format == kFloat && size >= 4) {
      out_.real(size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(number(false)))
                          : std::bit_cast<double>(number(false)));
    } else if (format == kBool && number(false) <= 1) {
      out_.boolean(number(false) != 0);
    } else if (format == kSigned || (format >= kErrno && format <= kTime) || (format == kBool && size == 4)) {
      out_.integer(static_cast<int64_t>(number(true)));
    } else if (format == kHex) {
      out_.pointer(number(false));
    } else if ((format == kLatin1 || format == kUtf) && size <= 4) {
      add_text(format, bytes, size);
    } else {
      out_.unsigned_integer(number(false));
    }
    return true;
  }

  void add_text(uint8_t format, std::string_view bytes, size_t unit) {
    ByteOrder order = values_.order();
    if (format >= kUtfWithMark) take_byte_order_mark(bytes, unit, order);
    if (unit == 1 && format != kLatin1) return out_.string(repair_utf8(bytes));
    Buffer text;
    append_wide_text(text, bytes, unit, order);
    out_.string(text.view());
  }

  // A mark overrides the unit that the encoding declares.
  static void take_byte_order_mark(std::string_view& bytes, size_t& unit, ByteOrder& order) {
    if (scan::take_prefix(bytes, "\xef\xbb\xbf")) {
      unit = 1;
      return;
    }
    for (const size_t size : {4, 2}) {
      for (const ByteOrder tried : {ByteOrder::kLittle, ByteOrder::kBig}) {
        if (bytes.size() < size || load_number(bytes.data(), size, tried) != 0xfeff) continue;
        bytes.remove_prefix(size);
        unit = size;
        order = tried;
        return;
      }
    }
  }

  ByteCursor values_;
  Buffer& to_;
  ValueWriter out_;
  const size_t start_;
  size_t steps_ = 0;
};

// The event has the id in network order, and a GUID has its first three parts little-endian.
void add_activity_id(AttributeKind kind, std::string_view uuid, Buffer& to) {
  std::string guid(uuid);
  std::reverse(guid.begin(), guid.begin() + 4);
  std::swap(guid[4], guid[5]);
  std::swap(guid[6], guid[7]);
  add_attribute(to, kind).bytes(guid);
}

struct EventHeader {
  uint8_t version = 0;
  uint8_t opcode = 0;
  uint8_t level = 0;
  std::string_view name;
};

// Throws InputError.
EventHeader read_event_header(ByteCursor in, Buffer& attributes) {
  constexpr uint8_t kIsLittleEndian = 2, kHasExtensions = 4;
  constexpr uint16_t kMetadata = 1, kActivityIds = 2, kAnotherFollows = 0x8000;
  const auto flags = in.read<uint8_t>("flags");
  in.set_order((flags & kIsLittleEndian) != 0 ? ByteOrder::kLittle : ByteOrder::kBig);
  EventHeader header;
  header.version = in.read<uint8_t>("version");
  const auto id = in.read<uint16_t>("id");
  const auto tag = in.read<uint16_t>("tag");
  header.opcode = in.read<uint8_t>("opcode");
  header.level = in.read<uint8_t>("level");

  ByteCursor metadata;
  std::string_view activities;
  for (bool more = (flags & kHasExtensions) != 0; more;) {
    const auto size = in.read<uint16_t>("size of an extension");
    const auto kind = in.read<uint16_t>("kind of an extension");
    const ByteCursor extension = in.take(size, "extension");
    if ((kind & ~kAnotherFollows) == kMetadata) metadata = extension;
    if ((kind & ~kAnotherFollows) == kActivityIds) activities = extension.rest();
    more = (kind & kAnotherFollows) != 0;
  }
  if (metadata.empty()) in.fail("the event has no name");
  header.name = metadata.c_string("name of the event");
  EventHeaderFields(in, attributes).add_all(metadata);
  if (id != 0) add_arg(attributes, "event_id").unsigned_integer(id);
  if (tag != 0) add_arg(attributes, "event_tag").unsigned_integer(tag);
  if (activities.size() >= 16) add_activity_id(AttributeKind::kActivityId, activities.substr(0, 16), attributes);
  if (activities.size() >= 32)
    add_activity_id(AttributeKind::kRelatedActivityId, activities.substr(16, 16), attributes);
  return header;
}

// The tracepoint is called PROVIDER_L<level>K<keywords>, in lower-case hex. Options may follow, each after a capital.
RecordType type_of_event(RecordType type, const EventHeader& header) {
  const std::string tracepoint = type.name;
  const size_t end = std::min(tracepoint.rfind("_L"), tracepoint.size());
  std::string_view keywords = scan::after(std::string_view(tracepoint).substr(end), "K");
  keywords = keywords.substr(0, keywords.find_first_not_of("0123456789abcdef"));
  type.provider = type.category = tracepoint.substr(0, end);
  type.name = name_without_attributes(header.name);
  type.keywords = scan::number<uint64_t>(keywords, 16).value_or(0);
  type.version = header.version;
  type.opcode = header.opcode;
  type.level = header.level;
  return type;
}

}  // namespace

std::optional<uint32_t> event_header_offset(const TracepointFormat& format) {
  const TracepointField* flags = format.find("eventheader_flags");
  return flags != nullptr ? std::optional(flags->offset) : std::nullopt;
}

TypeId EventHeaderDecoder::decode(std::string_view event, TypeId tracepoint, Buffer& attributes) {
  constexpr size_t kMaxCachedBytes = 1 << 20;
  const size_t size_before = attributes.size();
  EventHeader header;
  try {
    header = read_event_header({event, Place{}}, attributes);
  } catch (const InputError&) {
    attributes.truncate(size_before);
    return TypeId::kNone;
  }
  if (keys_.memory() > kMaxCachedBytes) {
    keys_ = {};
    types_.clear();
  }
  key_.clear();
  key_.put(tracepoint);
  for (const uint8_t part : {header.version, header.opcode, header.level}) key_.put(part);
  key_.append(header.name);
  const StringIndex::Entry key = keys_.add(key_.view());
  if (key.is_new) types_.push_back(catalog_.intern(type_of_event(catalog_[tracepoint], header)));
  return types_[key.index];
}

}  // namespace traceconv
