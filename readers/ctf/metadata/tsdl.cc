// Parses the metadata of CTF 1.8.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "converter/base/text/text.h"
#include "readers/ctf/metadata/metadata.h"
#include "readers/ctf/metadata/tsdl_tokens.h"

namespace traceconv::ctf {
namespace {

// The `key = value;` and `key := type;` between two braces.
struct Block {
  Environment texts;
  std::map<std::string, uint64_t, std::less<>> numbers;
  std::map<std::string, FieldClassPtr, std::less<>> types;

  std::string text(std::string_view key) const { return texts.contains(key) ? texts.find(key)->second : ""; }
  FieldClassPtr type(std::string_view key) const { return types.contains(key) ? types.find(key)->second : nullptr; }
  std::optional<uint64_t> number(std::string_view key) const {
    if (const auto found = numbers.find(key); found != numbers.end()) return found->second;
    if (texts.contains(key)) throw MetadataError{fmt::format("'{}' must be a number", key)};
    return std::nullopt;
  }
  uint32_t bits(std::string_view key, uint32_t otherwise) const {
    const uint64_t value = number(key).value_or(otherwise);
    if (value == 0 || value > 1 << 20) throw MetadataError{fmt::format("'{}' is missing or out of range", key)};
    return static_cast<uint32_t>(value);
  }
  ByteOrder order() const {
    const std::string name = text("byte_order");
    if (name == "be" || name == "network") return ByteOrder::kBig;
    return name == "le" ? ByteOrder::kLittle : ByteOrder::kOfTrace;
  }
};

// Producers put an underscore before a name, so that it cannot be a keyword.
std::string field_name(std::string_view word) { return std::string(word.substr(word.size() > 1 && word[0] == '_')); }

Location location_of(std::string_view dotted) {
  constexpr std::pair<std::string_view, Scope> kOrigins[] = {
      {"trace.packet.header.", Scope::kPacketHeader}, {"stream.packet.context.", Scope::kPacketContext},
      {"stream.event.header.", Scope::kEventHeader},  {"stream.event.context.", Scope::kCommonContext},
      {"event.context.", Scope::kEventContext},       {"event.fields.", Scope::kPayload}};
  Location location;
  for (const auto& [prefix, scope] : kOrigins) {
    if (location.origin || !dotted.starts_with(prefix)) continue;
    location.origin = scope;
    dotted.remove_prefix(prefix.size());
  }
  while (!dotted.empty()) {
    const std::string_view step = dotted.substr(0, dotted.find('.'));
    location.path.push_back(field_name(step));
    dotted.remove_prefix(std::min(dotted.size(), step.size() + 1));
  }
  return location;
}

class TsdlParser {
 public:
  explicit TsdlParser(std::string_view text) : in_(text) {}

  Metadata parse() try {
    metadata_.is_tsdl = true;
    while (in_.kind() != TsdlTokens::kEnd) {
      if (!alias() && !top_block()) {
        while (in_.peek() != ";") specifier(false);
      }
      in_.expect(";");
    }
    if (!has_trace_) throw MetadataError{"there is no 'trace' block"};
    return std::move(metadata_);
  } catch (const MetadataError& error) {
    throw MetadataError{fmt::format("line {}: {}", in_.line(), error.cause)};
  }

 private:
  bool top_block() {
    if (in_.take("trace")) {
      const Block trace = block();
      if (trace.order() == ByteOrder::kOfTrace) throw MetadataError{"the trace has no byte order"};
      metadata_.is_big_endian = trace.order() == ByteOrder::kBig;
      metadata_.packet_header = trace.type("packet.header");
      has_trace_ = true;
    } else if (in_.take("env")) {
      Block env = block();
      metadata_.environment.merge(env.texts);
      constants_.merge(env.numbers);
    } else if (in_.take("clock")) {
      const Block clock = block();
      metadata_.clocks[clock.text("name")] = {clock.number("freq").value_or(ClockClass().frequency),
                                              static_cast<int64_t>(clock.number("offset_s").value_or(0)),
                                              static_cast<int64_t>(clock.number("offset").value_or(0))};
    } else if (in_.take("stream")) {
      const Block stream = block();
      metadata_.streams.push_back({stream.number("id").value_or(0), "", stream.type("packet.context"),
                                   stream.type("event.header"), stream.type("event.context")});
    } else if (in_.take("event")) {
      const Block event = block();
      metadata_.events.push_back({event.number("id").value_or(0), event.number("stream_id"), event.text("name"),
                                  event.type("context"), event.type("fields")});
    } else if (in_.take("callsite")) {
      block();
    } else {
      return false;
    }
    declarations_.count();
    return true;
  }

  // Names that are declared between braces end with them.
  void open_braces() {
    in_.expect("{");
    if (names_.size() > kMaxTypeDepth)
      throw MetadataError{fmt::format("types are nested more than {} deep", kMaxTypeDepth)};
    names_.emplace_back();
  }
  bool close_braces() {
    if (!in_.take("}")) return false;
    names_.pop_back();
    return true;
  }

  Block block() {
    constexpr size_t kMaxEntries = 10'000;
    Block block;
    for (open_braces(); !close_braces(); in_.expect(";")) {
      if (alias()) continue;
      if (block.texts.size() + block.types.size() == kMaxEntries) throw MetadataError{"a block has too many entries"};
      const std::string key = dotted_name();
      if (in_.take(":=")) {
        block.types[key] = specifier(false);
        continue;
      }
      in_.expect("=");
      if (in_.kind() == TsdlTokens::kQuoted) {
        block.texts[key] = in_.quoted();
      } else if (in_.kind() == TsdlTokens::kWord) {
        block.texts[key] = dotted_name();
      } else {
        block.texts[key] = std::to_string(static_cast<int64_t>(block.numbers[key] = in_.number()));
      }
    }
    return block;
  }

  std::string dotted_name() {
    std::string name(in_.word());
    for (; in_.take("."); declarations_.count()) name.append(".").append(in_.word());
    return name;
  }

  // Of several words, such as `unsigned long`. The last word of a declaration is not the type's.
  std::string type_name(bool is_declaration) {
    std::string name(in_.word());
    while (in_.kind() == TsdlTokens::kWord || in_.peek() == "*") {
      TsdlTokens ahead = in_;
      ahead.advance();
      if (is_declaration && ahead.kind() != TsdlTokens::kWord && ahead.peek() != "*") break;
      name.append(" ").append(in_.peek());
      in_ = ahead;
    }
    return name;
  }

  FieldClassPtr named(const std::string& name) const {
    for (auto names = names_.rbegin(); names != names_.rend(); ++names) {
      if (const auto found = names->find(name); found != names->end()) return found->second;
    }
    throw MetadataError{fmt::format("the type '{}' is not declared", name.substr(0, 80))};
  }

  bool alias() {
    if (in_.take("typealias")) {
      FieldClassPtr type = with_dimensions(specifier(false));
      in_.expect(":=");
      declarations_.count();
      names_.back()[type_name(false)] = std::move(type);
      return true;
    }
    if (!in_.take("typedef")) return false;
    const FieldClassPtr type = specifier(true);
    do {
      const std::string name(in_.word());
      declarations_.count();
      names_.back()[name] = with_dimensions(type);
    } while (in_.take(","));
    return true;
  }

  FieldClassPtr specifier(bool is_declaration) {
    in_.take("const");
    if (in_.take("integer")) return integer(block());
    if (in_.take("floating_point")) {
      const Block real = block();
      return sized(real, {.kind = FieldClass::kFloat, .bits = real.bits("exp_dig", 0) + real.bits("mant_dig", 0)});
    }
    if (in_.take("string")) {
      if (in_.peek() == "{") block();
      return declarations_.add({.kind = FieldClass::kString, .align = 8});
    }
    if (in_.peek() != "struct" && in_.peek() != "variant" && in_.peek() != "enum")
      return named(type_name(is_declaration));

    const std::string keyword(in_.word());
    const std::string name = keyword + " " + std::string(in_.kind() == TsdlTokens::kWord ? in_.word() : "");
    if (keyword == "variant") return variant(name);
    if (in_.peek() != "{" && in_.peek() != ":") return named(name);
    const FieldClassPtr type = keyword == "enum" ? enumeration() : structure();
    return names_.back()[name] = type;
  }

  FieldClassPtr sized(const Block& block, FieldClass type) {
    type.align = block.bits("align", type.bits % 8 == 0 ? 8 : 1);
    type.order = block.order();
    return declarations_.add(std::move(type));
  }

  FieldClassPtr integer(const Block& block) {
    const std::string base = to_lower(block.text("base"));
    const std::string sign = to_lower(block.text("signed"));
    const std::string encoding = to_lower(block.text("encoding"));
    const Location map = location_of(block.text("map"));  // clock.NAME.value
    return sized(block, {.kind = FieldClass::kInteger,
                         .bits = block.bits("size", 0),
                         .is_signed = sign == "true" || sign == "1",
                         .is_hex = base == "16" || base == "x" || base == "p" || base.starts_with("hex"),
                         .is_character = encoding == "utf8" || encoding == "ascii",
                         .clock = map.path.size() == 3 ? map.path[1] : ""});
  }

  FieldClassPtr enumeration() {
    const bool has_type = in_.take(":");
    if (has_type && in_.peek() == "enum") in_.fail_expecting("an integer type");
    FieldClass type = copy_of(has_type ? specifier(false) : named("int"));
    if (type.kind != FieldClass::kInteger) throw MetadataError{"an enumeration is not of integers"};
    in_.expect("{");
    for (uint64_t next = 0; !in_.take("}");) {
      Label label{in_.kind() == TsdlTokens::kQuoted ? in_.quoted() : std::string(in_.word()), {next, next}};
      if (in_.take("=")) label.range.low = label.range.high = in_.number();
      if (in_.take("...")) label.range.high = in_.number();
      next = label.range.high + 1;
      declarations_.count();
      type.labels.push_back(std::move(label));
      if (in_.peek() != "}") in_.expect(",");
    }
    return declarations_.add(std::move(type));
  }

  FieldClassPtr structure() {
    FieldClass type{.kind = FieldClass::kStruct, .members = members()};
    TsdlTokens ahead = in_;
    if (ahead.take("align") && ahead.take("(")) {
      in_ = ahead;
      type.align = static_cast<uint32_t>(std::min<uint64_t>(in_.number(), UINT32_MAX));
      in_.expect(")");
    }
    return declarations_.add(std::move(type));
  }

  FieldClassPtr variant(const std::string& name) {
    std::optional<Location> tag;
    if (in_.take("<")) {
      tag = location_of(dotted_name());
      in_.expect(">");
    }
    const bool has_body = in_.peek() == "{";
    FieldClass type = has_body ? FieldClass{.kind = FieldClass::kVariant, .members = members()} : copy_of(named(name));
    if (tag) type.location = tag;
    FieldClassPtr added = declarations_.add(std::move(type));
    if (has_body) names_.back()[name] = added;
    return added;
  }

  FieldClass copy_of(const FieldClassPtr& type) {
    size_t bytes = type->clock.size();
    for (const Label& label : type->labels) bytes += sizeof(Label) + label.name.size();
    for (const Member& member : type->members) bytes += sizeof(Member) + member.name.size();
    if (type->location) {
      for (const std::string& step : type->location->path) bytes += sizeof(Label) + step.size();
    }
    declarations_.count(bytes / sizeof(Label));
    return *type;
  }

  std::vector<Member> members() {
    std::vector<Member> list;
    for (open_braces(); !close_braces(); in_.expect(";")) {
      if (alias()) continue;
      const FieldClassPtr type = specifier(true);
      if (in_.peek() == ";") continue;
      do {
        std::string name = field_name(in_.word());
        declarations_.count();
        list.push_back({std::move(name), with_dimensions(type)});
      } while (in_.take(","));
    }
    return list;
  }

  // x[2][n] is two arrays of n.
  FieldClassPtr with_dimensions(FieldClassPtr type) {
    std::vector<FieldClass> arrays;
    for (; arrays.size() <= kMaxTypeDepth && in_.take("["); in_.expect("]")) {
      FieldClass& array = arrays.emplace_back(FieldClass{.kind = FieldClass::kArray});
      if (in_.kind() != TsdlTokens::kWord) {
        array.length = in_.number();
      } else if (const std::string name = dotted_name(); name.starts_with("env.") && constants_.contains(&name[4])) {
        array.length = constants_[&name[4]];
      } else {
        array.location = location_of(name);
      }
    }
    for (; !arrays.empty(); arrays.pop_back()) {
      FieldClass& array = arrays.back();
      if (type->is_character && type->bits == 8 && type->align == 8) {
        array.kind = FieldClass::kText;
        array.align = 8;
      } else {
        array.members = {{"", type}};
      }
      type = declarations_.add(std::move(array));
    }
    return type;
  }

  TsdlTokens in_;
  Metadata metadata_;
  Declarations declarations_;
  std::vector<std::map<std::string, FieldClassPtr>> names_{1};  // Outermost first.
  std::map<std::string, uint64_t, std::less<>> constants_;
  bool has_trace_ = false;
};

}  // namespace

Metadata parse_tsdl(std::string_view text) { return TsdlParser(text).parse(); }

}  // namespace traceconv::ctf
