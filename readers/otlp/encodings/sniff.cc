#include "readers/otlp/encodings/sniff.h"

#include <algorithm>
#include <vector>

#include "converter/base/compression.h"
#include "converter/base/proto/wire_reader.h"
#include "converter/base/text/text.h"
#include "converter/base/text/text_source.h"
#include "readers/common/json/document_head.h"
#include "readers/common/json/token_index.h"
#include "readers/otlp/encodings/json_schema.h"
#include "readers/otlp/fields.h"

namespace traceconv::otlp {
namespace {

// A message of which only the start may be there.
struct PartialMessage {
  std::string_view bytes;
  uint64_t size = UINT64_MAX;
};

// The message's fields as far as they show, or none if one is not sized, has a number above `highest`, or overruns it.
std::vector<std::pair<uint64_t, PartialMessage>> sized_fields(PartialMessage message, uint64_t highest) {
  constexpr size_t kEnough = 8;
  std::vector<std::pair<uint64_t, PartialMessage>> fields;
  try {
    while (!message.bytes.empty() && fields.size() < kEnough) {
      WireReader in(message.bytes);
      const uint64_t tag = in.varint();
      const uint64_t number = tag == sized_tag(GroupField::kOldMembers) ? uint64_t{GroupField::kMembers} : tag >> 3;
      if (static_cast<WireType>(tag & 7) != WireType::kSized || number == 0 || number > highest) return {};
      const uint64_t size = in.varint();
      const size_t header = in.position() - message.bytes.data();
      if (size > message.size - header) return {};
      const std::string_view body = message.bytes.substr(header, size);
      fields.push_back({number, {body, size}});
      message = {message.bytes.substr(header + body.size()), message.size - header - size};
    }
  } catch (const MalformedMessage&) {
    return fields;
  }
  return fields;
}

// Whether it starts with an attribute that has a key and a value. Perfetto and pprof have numbers at this place.
bool is_resource(const PartialMessage& resource) {
  if (!resource.bytes.starts_with(sized_tag(ResourceField::kAttributes))) return false;
  try {
    WireReader in(resource.bytes.substr(1));
    const uint64_t size = in.varint();
    const std::string_view pair = resource.bytes.substr(in.position() - resource.bytes.data()).substr(0, size);
    const auto fields = sized_fields({pair, size}, PairField::kValue);
    return size < resource.size && fields.size() == 2 && fields[0].first == PairField::kKey &&
           fields[1].first == PairField::kValue;
  } catch (const MalformedMessage&) {
    return false;
  }
}

bool has_known_member(const PartialMessage& scope) {
  return std::ranges::any_of(sized_fields(scope, GroupField::kSchemaUrl), [](const auto& field) {
    return field.first == GroupField::kMembers && signal_of(field.second.bytes) != Signal::kOther;
  });
}

bool has_request_key(std::string_view text, bool may_wrap) {
  const std::vector<std::string_view> keys = json::keys_of_object(text);
  if (json::has_chrome_trace_key(keys)) return false;
  return std::ranges::any_of(keys, [&](std::string_view written) {
    const std::string key = camel_case(written);
    const std::string_view rest = text.substr(written.data() - text.data());
    const auto has = [rest](std::string_view word) { return rest.find(word) != rest.npos; };
    if (key == "batches") return has("\"resource\"") || has("\"spans\"");
    const std::string_view value = trim(rest.substr(rest.find(':') + 1));
    if (key == "dictionary") {
      const std::vector<std::string_view> tables = json::keys_of_object(value);
      return !tables.empty() && find_json_field(Shape::kDictionary, tables.front()) != nullptr;
    }
    if (key == "trace" || key == "result") return may_wrap && has_request_key(value, /*may_wrap=*/false);
    return key == "resourceSpans" || key == "resourceProfiles" || key == "resourceMetrics" || key == "resourceLogs";
  });
}

bool starts_json_request(std::string_view text) {
  text = trim(text);
  if (text.starts_with('[')) text = trim(text.substr(1));
  while (text.starts_with("{}")) text = trim(text.substr(2));  // An empty request.
  return has_request_key(text, /*may_wrap=*/true);
}

bool starts_frames(std::string_view head) {
  while (head.size() > sizeof(uint32_t) && load<uint32_t>(head.data()) == 0) head.remove_prefix(sizeof(uint32_t));
  if (head.size() <= sizeof(uint32_t)) return false;
  std::string_view frame = head.substr(sizeof(uint32_t), load<uint32_t>(head.data(), ByteOrder::kBig));
  // In text, the size would be 150 MB or more.
  if (!frame.starts_with(kZstdMagic))
    return starts_wire_request(frame) || (static_cast<uint8_t>(head[0]) < '\t' && starts_json_request(frame));
  Buffer plain;
  plain.truncate(Decompressor::create(Codec::kZstd)->decode(frame, plain.room(Input::kHeadSize), Input::kHeadSize));
  // A block must be whole to be decoded, and may be larger than the head.
  return plain.empty() || starts_wire_request(plain.view()) || starts_json_request(plain.view());
}

bool is_binary(std::string_view bytes) {
  return std::ranges::any_of(bytes, [](uint8_t c) { return c < ' ' || c > '~'; });
}

// Two indexes, for a name and a unit, and in older layouts one more number.
bool is_sample_type(std::string_view bytes) {
  constexpr size_t kLongest = 15;
  return bytes.size() <= kLongest && bytes.starts_with(varint_tag(TypeField::kName));
}

}  // namespace

bool starts_wire_request(std::string_view bytes) {
  for (const auto& [number, group] : sized_fields({bytes}, RequestField::kDictionary)) {
    if (number != RequestField::kResources) continue;
    for (const auto& [inner, part] : sized_fields(group, GroupField::kSchemaUrl)) {
      if (inner == GroupField::kOwner ? is_resource(part) : inner == GroupField::kMembers && has_known_member(part))
        return true;
    }
  }
  return false;
}

std::optional<Encoding> encoding_of(const Input& input) {
  if (starts_wire_request(input.head())) return Encoding::kWire;
  Buffer storage;
  if (starts_json_request(text_head(input, storage))) return Encoding::kJson;
  return starts_frames(input.head()) ? std::optional(Encoding::kFrames) : std::nullopt;
}

// A metric starts with a name and a description, and a log record with a time.
Signal signal_of(std::string_view start) {
  if (start.size() >= 28 && start.starts_with("\x0a\x10") && start.substr(18, 2) == "\x12\x08" &&
      (is_binary(start.substr(2, 16)) || is_binary(start.substr(20, 8))))
    return Signal::kSpan;
  bool has_sample_type = false;
  try {
    for (WireReader in(start); in.more();) {
      const WireField field = in.next();
      if (field.type == WireType::kFixed64) {
        if (field.number == SpanField::kStart || field.number == SpanField::kEnd) return Signal::kSpan;
        if (field.number == ProfileField::kSamples) return Signal::kOldProfile;
        if (field.number == ProfileField::kTime) return Signal::kProfile;
      } else if (field.type == WireType::kSized && field.number == ProfileField::kSampleType) {
        has_sample_type |= is_sample_type(field.bytes);
      }
    }
  } catch (const MalformedMessage&) {
    return has_sample_type ? Signal::kProfile : Signal::kOther;
  }
  return has_sample_type ? Signal::kProfile : Signal::kOther;
}

}  // namespace traceconv::otlp
