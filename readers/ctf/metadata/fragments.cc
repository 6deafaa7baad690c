// Parses the metadata of CTF 2, a sequence of JSON objects, and that of its release candidates.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "converter/base/text/text.h"
#include "readers/common/json/tokens.h"
#include "readers/common/json/values.h"
#include "readers/ctf/metadata/metadata.h"

namespace traceconv::ctf {
namespace {

using json::items_of;
using json::member;

std::string text_in(const Value& object, std::string_view key) {
  return std::string(json::string_of(member(object, key)));
}

uint64_t whole_number(const Value& value, std::string_view what) {
  const std::optional<int64_t> number = json::integer_of(value);
  if (!number) throw MetadataError{fmt::format("'{}' must be a whole number of at most 64 bits", what)};
  return static_cast<uint64_t>(*number);
}

uint64_t number_in(const Value& object, std::string_view key, std::optional<uint64_t> otherwise = std::nullopt) {
  const Value value = member(object, key);
  return value.kind == ValueKind::kNull && otherwise ? *otherwise : whole_number(value, key);
}

uint32_t bits_in(const Value& object, std::string_view key, std::optional<uint64_t> otherwise = std::nullopt) {
  const uint64_t bits = number_in(object, key, otherwise);
  if (bits == 0 || bits > 1 << 20) throw MetadataError{fmt::format("'{}' is out of range", key)};
  return static_cast<uint32_t>(bits);
}

ValueReader members_of(const Value& object) {
  return ValueReader(object.kind == ValueKind::kObject ? object.bytes : std::string_view());
}

Role role_in(const Value& object) {
  constexpr std::pair<std::string_view, Role> kRoles[] = {{"packet-magic-number", Role::kMagic},
                                                          {"data-stream-class-id", Role::kStreamClass},
                                                          {"data-stream-id", Role::kStreamInstance},
                                                          {"packet-content-length", Role::kContentBits},
                                                          {"packet-total-length", Role::kPacketBits},
                                                          {"packet-sequence-number", Role::kSequence},
                                                          {"discarded-event-record-counter-snapshot", Role::kDiscarded},
                                                          {"packet-end-default-clock-timestamp", Role::kEndTime},
                                                          {"event-record-class-id", Role::kEventClass},
                                                          {"default-clock-timestamp", Role::kTime}};
  for (ValueReader roles = items_of(member(object, "roles")); roles.more();) {
    const std::string_view given = json::string_of(roles.value());
    for (const auto& [name, role] : kRoles) {
      if (given == name) return role;
    }
  }
  return Role::kNone;
}

Scope scope_named(std::string_view name) {
  constexpr std::string_view kScopes[] = {"packet-header",
                                          "packet-context",
                                          "event-record-header",
                                          "event-record-common-context",
                                          "event-record-specific-context",
                                          "event-record-payload"};
  const auto* found = std::ranges::find(kScopes, name);
  if (found == std::end(kScopes)) throw MetadataError{"a field's location has an unknown origin"};
  return static_cast<Scope>(found - kScopes);
}

class FragmentParser {
 public:
  Metadata parse(std::string_view text) {
    for (size_t at = text.find('\x1e'); at < text.size();) {
      const size_t end = std::min(text.find('\x1e', at + 1), text.size());
      try {
        if (const std::string_view fragment = trim(text.substr(at + 1, end - at - 1)); !fragment.empty())
          add_fragment(parse_json(fragment));
      } catch (const MetadataError& error) {
        throw MetadataError{fmt::format("line {}: {}", 1 + std::ranges::count(text.substr(0, at), '\n'), error.cause)};
      }
      at = end;
    }
    if (!has_preamble_) throw MetadataError{"there is no preamble"};
    return std::move(metadata_);
  }

 private:
  Value parse_json(std::string_view fragment) {
    constexpr size_t kMaxFragmentSize = size_t{4} << 20;
    if (fragment.size() > kMaxFragmentSize) throw MetadataError{"a fragment is larger than 4 MiB"};
    const std::string padded = std::string(fragment) + std::string(json::kTextPadding, '\0');
    const std::string_view text(padded.data(), fragment.size());
    std::vector<uint32_t> index;
    const json::ScannedValue scanned = json::scan_value(text, index);
    if (scanned.status == json::ScannedValue::Status::kCutShort) throw MetadataError{"a fragment is cut short"};
    if (scanned.status == json::ScannedValue::Status::kInvalid) throw MetadataError{scanned.cause};
    if (scanned.end != text.size()) throw MetadataError{"text follows the end of a fragment"};
    value_.clear();
    try {
      json::Tokens(text, index.data(), scanned).copy_value(value_);
    } catch (const json::SyntaxError& error) {
      throw MetadataError{error.cause};
    }
    return ValueReader(value_.view()).value();
  }

  void add_fragment(const Value& fragment) {
    const std::string type = text_in(fragment, "type");
    declarations_.count();
    if (type == "preamble") {
      if (number_in(fragment, "version") != 2) throw MetadataError{"the version of CTF is not 2"};
      if (ValueReader extensions = members_of(member(fragment, "extensions")); extensions.more())
        throw MetadataError{fmt::format("it needs an extension of '{}'", printable(extensions.key().substr(0, 80)))};
      has_preamble_ = true;
    } else if (type == "field-class-alias") {
      aliases_[text_in(fragment, "name")] = field_class(member(fragment, "field-class"));
    } else if (type == "trace-class") {
      metadata_.packet_header = scope(fragment, "packet-header-field-class");
      for (ValueReader in = members_of(member(fragment, "environment")); in.more(); declarations_.count()) {
        const std::string key(in.key());
        metadata_.environment[key] = json::id_text_of(in.value());
      }
    } else if (type == "clock-class") {
      const Value offset = member(fragment, "offset-from-origin");
      metadata_.clocks[first_text(fragment, "id", "name")] = {number_in(fragment, "frequency"),
                                                              static_cast<int64_t>(number_in(offset, "seconds", 0)),
                                                              static_cast<int64_t>(number_in(offset, "cycles", 0))};
    } else if (type == "data-stream-class") {
      metadata_.streams.push_back(
          {number_in(fragment, "id", 0), first_text(fragment, "default-clock-class-id", "default-clock-class-name"),
           scope(fragment, "packet-context-field-class"), scope(fragment, "event-record-header-field-class"),
           scope(fragment, "event-record-common-context-field-class")});
    } else if (type == "event-record-class") {
      metadata_.events.push_back({number_in(fragment, "id", 0), number_in(fragment, "data-stream-class-id", 0),
                                  text_in(fragment, "name"), scope(fragment, "specific-context-field-class"),
                                  scope(fragment, "payload-field-class")});
    } else {
      throw MetadataError{fmt::format("a fragment has the unknown type '{}'", printable(type.substr(0, 80)))};
    }
  }

  static std::string first_text(const Value& object, std::string_view key, std::string_view draft_key) {
    return text_in(object, member(object, key).kind == ValueKind::kNull ? draft_key : key);
  }

  FieldClassPtr scope(const Value& fragment, std::string_view key) {
    const Value value = member(fragment, key);
    return value.kind == ValueKind::kNull ? nullptr : field_class(value);
  }

  FieldClassPtr field_class(const Value& value) {
    if (value.kind == ValueKind::kString) {
      const auto found = aliases_.find(value.bytes);
      if (found != aliases_.end()) return found->second;
      throw MetadataError{fmt::format("the alias '{}' is not declared", printable(value.bytes.substr(0, 80)))};
    }
    const std::string name = text_in(value, "type");
    FieldClass type;
    if (name.starts_with("fixed-length-") || name.starts_with("variable-length-")) {
      type = number_class(value, name);
    } else if (name == "null-terminated-string") {
      type = string_class(value, FieldClass::kString);
    } else if (name.ends_with("-length-string")) {
      type = string_class(value, FieldClass::kText);
    } else if (name.ends_with("-length-blob")) {
      type = {.kind = FieldClass::kBlob, .align = 8};
    } else if (name.ends_with("-length-array")) {
      type = {.kind = FieldClass::kArray, .align = bits_in(value, "minimum-alignment", 1)};
      type.members = {{"", field_class(member(value, "element-field-class"))}};
    } else if (name == "structure") {
      type = {.align = bits_in(value, "minimum-alignment", 1), .members = members(member(value, "member-classes"))};
    } else if (name == "variant") {
      type = {.kind = FieldClass::kVariant, .members = members(member(value, "options"))};
      type.location = location(member(value, "selector-field-location"));
    } else if (name == "optional") {
      type = {.kind = FieldClass::kOptional, .members = {member_class(value)}};
      type.location = location(member(value, "selector-field-location"));
      if (type.members[0].ranges.empty()) type.members[0].ranges = {{1, UINT64_MAX}};  // A boolean chooses.
    } else {
      throw MetadataError{fmt::format("a field has the unknown type '{}'", printable(name.substr(0, 80)))};
    }
    if (name.starts_with("static-length-")) type.length = number_in(value, "length");
    if (name.starts_with("dynamic-length-")) type.location = location(member(value, "length-field-location"));
    return declarations_.add(std::move(type));
  }

  FieldClass number_class(const Value& value, const std::string& name) {
    FieldClass type{.kind = FieldClass::kLeb128, .bits = 64, .align = 8};
    if (name.starts_with("fixed")) {
      type = {.kind = FieldClass::kInteger, .bits = bits_in(value, "length"), .align = bits_in(value, "alignment", 1)};
      if (name.ends_with("boolean")) type.kind = FieldClass::kBool;
      if (name.ends_with("floating-point-number")) type.kind = FieldClass::kFloat;
      const bool is_big = text_in(value, "byte-order") == "big-endian";
      type.order = is_big ? ByteOrder::kBig : ByteOrder::kLittle;
      type.is_reversed = text_in(value, "bit-order") == (is_big ? "first-to-last" : "last-to-first");
    }
    type.is_signed = name.find("-signed-") != std::string::npos;
    type.is_hex = number_in(value, "preferred-display-base", 10) == 16;
    type.role = role_in(value);
    for (ValueReader in = members_of(member(value, "mappings")); in.more();) {
      const std::string label(in.key());
      for (const Range& range : ranges(in.value())) {
        declarations_.count(label.size() / sizeof(Label));
        type.labels.push_back({label, range});
      }
    }
    return type;
  }

  static FieldClass string_class(const Value& value, FieldClass::Kind kind) {
    const std::string encoding = text_in(value, "encoding");
    FieldClass type{.kind = kind, .align = 8, .order = encoding.ends_with("be") ? ByteOrder::kBig : ByteOrder::kLittle};
    if (encoding.starts_with("utf-16")) type.unit = 2;
    if (encoding.starts_with("utf-32")) type.unit = 4;
    return type;
  }

  Member member_class(const Value& value) {
    declarations_.count();
    return {text_in(value, "name"), field_class(member(value, "field-class")),
            ranges(member(value, "selector-field-ranges"))};
  }

  std::vector<Member> members(const Value& array) {
    std::vector<Member> list;
    for (ValueReader in = items_of(array); in.more();) list.push_back(member_class(in.value()));
    return list;
  }

  std::vector<Range> ranges(const Value& array) {
    std::vector<Range> list;
    for (ValueReader in = items_of(array); in.more(); declarations_.count()) {
      ValueReader bounds = items_of(in.value());
      const auto bound = [&] { return whole_number(bounds.more() ? bounds.value() : Value(), "a range's bound"); };
      list.push_back({bound(), bound()});
    }
    return list;
  }

  // A release candidate has one array, which starts with the origin.
  Location location(const Value& value) {
    Location found;
    ValueReader path = items_of(value.kind == ValueKind::kArray ? value : member(value, "path"));
    const Value origin = value.kind == ValueKind::kArray && path.more() ? path.value() : member(value, "origin");
    if (origin.kind != ValueKind::kNull) found.origin = scope_named(json::string_of(origin));
    for (; path.more(); declarations_.count()) found.path.emplace_back(json::string_of(path.value()));
    return found;
  }

  Metadata metadata_;
  Declarations declarations_;
  std::map<std::string, FieldClassPtr, std::less<>> aliases_;
  Buffer value_;
  bool has_preamble_ = false;
};

}  // namespace

Metadata parse_fragments(std::string_view text) { return FragmentParser().parse(text); }

}  // namespace traceconv::ctf
