#include "readers/jfr/metadata.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "converter/base/text/text.h"
#include "readers/jfr/wire.h"

namespace traceconv::jfr {
namespace {

constexpr uint64_t kLargestMetadata = 8 << 20;
constexpr size_t kMostElements = 250'000;
constexpr size_t kLongestText = 512;

constexpr std::pair<std::string_view, Base> kBases[] = {{"java.lang.String", Base::kString},
                                                        {"boolean", Base::kBool},
                                                        {"byte", Base::kByte},
                                                        {"float", Base::kFloat},
                                                        {"double", Base::kDouble},
                                                        {"char", Base::kChar},
                                                        {"short", Base::kShort},
                                                        {"int", Base::kInt},
                                                        {"long", Base::kLong}};

uint64_t id_in(std::string_view text) {
  int64_t id = -1;
  std::from_chars(text.data(), text.data() + text.size(), id);
  return static_cast<uint64_t>(id);
}

void annotate(Member& member, std::string_view annotation, std::string_view value) {
  member.is_unsigned |= annotation == "jdk.jfr.Unsigned";
  member.is_address |= annotation == "jdk.jfr.MemoryAddress";
  const bool is_span = annotation == "jdk.jfr.Timespan";
  if (!is_span && annotation != "jdk.jfr.Timestamp") return;
  member.unit = value != "TICKS" ? TimeUnit::kScaled : is_span ? TimeUnit::kTickSpan : TimeUnit::kTickTime;
  if (value == "MICROSECONDS") member.scale_ns = 1'000;
  if (value.starts_with("MILLISECONDS") || (value.empty() && !is_span)) member.scale_ns = 1'000'000;
  if (value == "SECONDS") member.scale_ns = 1'000'000'000;
}

}  // namespace

// Classes refer to one another in any order, so ids are looked up after the tree has been read.
class Metadata::Parser {
 public:
  Parser(Metadata& metadata, ByteCursor in) : to_(metadata), in_(in) {}

  void parse() {
    for (uint64_t left = read_count(in_, "the metadata's strings"); left != 0; --left) {
      read_string(in_, to_.text_);
      ends_.push_back(static_cast<uint32_t>(to_.text_.size()));
    }
    to_.classes_.emplace_back().name = "?";
    read_element("", 0);
    link();
  }

 private:
  static constexpr uint32_t kOfClass = UINT32_MAX;

  struct Reference {
    uint32_t owner;
    uint32_t member;
    uint64_t id;
    std::string_view value{};
  };
  using Attributes = std::vector<std::pair<std::string_view, std::string_view>>;

  std::string_view read_text() {
    const uint64_t index = read_number(in_, "an element of the metadata");
    if (index >= ends_.size() - 1) in_.fail("the metadata refers to a string that it lacks");
    return cut_utf8(std::string_view(to_.text_).substr(ends_[index], ends_[index + 1] - ends_[index]), kLongestText);
  }

  std::string_view attribute(std::string_view key) const {
    const auto found = std::ranges::find(attributes_, key, &Attributes::value_type::first);
    return found == attributes_.end() ? std::string_view() : found->second;
  }

  void count_element() {
    if (++elements_ > kMostElements) in_.fail("the metadata has more than 250,000 elements and attributes");
  }

  // `parent` is empty unless it was understood.
  void read_element(std::string_view parent, unsigned depth) {
    if (depth > kDeepestValue) in_.fail("the metadata is nested too deeply");
    count_element();
    std::string_view name = read_text();
    attributes_.clear();
    for (uint64_t left = read_count(in_, "attributes"); left != 0; --left) {
      count_element();
      const std::string_view key = read_text();
      attributes_.emplace_back(key, read_text());
    }
    if (name == "class" && parent == "metadata") {
      add_class();
    } else if (name == "field" && parent == "class") {
      add_member();
    } else if (name == "annotation" && (parent == "class" || parent == "field")) {
      add_annotation(parent == "field");
    } else if (name != "metadata" || depth != 1) {
      name = {};
    }
    for (uint64_t left = read_count(in_, "elements"); left != 0; --left) read_element(name, depth + 1);
  }

  void add_class() {
    constexpr std::string_view kOldPrefix = "com.oracle.";
    Class& added = to_.classes_.emplace_back();
    added.index = static_cast<uint32_t>(to_.classes_.size() - 1);
    added.name = attribute("name");
    added.plain_name = added.name.substr(added.name.starts_with(kOldPrefix) ? kOldPrefix.size() : 0);
    for (const auto& [name, base] : kBases) {
      if (name == added.name) added.base = base;
    }
    to_.by_id_.emplace(id_in(attribute("id")), added.index);
  }

  void add_member() {
    Class& owner = to_.classes_.back();
    types_.push_back({owner.index, static_cast<uint32_t>(owner.members.size()), id_in(attribute("class"))});
    owner.members.push_back({.name = attribute("name"),
                             .is_key = attribute("constantPool") == "true",
                             .is_array = attribute("dimension") == "1"});
  }

  // The items of an array are "value-0", "value-1" and so on.
  void add_annotation(bool is_of_member) {
    const Class& owner = to_.classes_.back();
    const uint64_t id = id_in(attribute("class"));
    if (is_of_member)
      return annotations_.push_back(
          {owner.index, static_cast<uint32_t>(owner.members.size() - 1), id, attribute("value")});
    for (const auto& [key, value] : attributes_) {
      if (key.starts_with("value")) annotations_.push_back({owner.index, kOfClass, id, value});
    }
  }

  const Class& class_of(uint64_t id) const {
    const Class* found = to_.find(id);
    return found != nullptr ? *found : to_.classes_.front();
  }

  void link() {
    for (const Reference& type : types_) to_.classes_[type.owner].members[type.member].type = &class_of(type.id);
    for (const Reference& annotation : annotations_) {
      Class& owner = to_.classes_[annotation.owner];
      const std::string_view name = class_of(annotation.id).plain_name;
      if (annotation.member != kOfClass) {
        annotate(owner.members[annotation.member], name, annotation.value);
      } else if (name == "jdk.jfr.Category" && owner.category.size() < kLongestText) {
        owner.category.append(owner.category.empty() ? "" : ",").append(annotation.value);
      }
    }
    for (Class& type : to_.classes_) {
      if (type.base != Base::kStruct) {
        type.members.clear();
        type.numbers = type.base >= Base::kChar ? 1 : 0;
      } else if (std::ranges::all_of(type.members, [](const Member& m) { return !m.is_array && is_number(m); })) {
        type.numbers = static_cast<uint32_t>(type.members.size());
      }
      if (type.base == Base::kString) to_.string_class = &type;
      if (type.name == "java.lang.Thread") to_.thread_class = &type;
      if (type.name.ends_with(".types.StackTrace")) to_.stack_class = &type;
    }
  }

  Metadata& to_;
  ByteCursor in_;
  std::vector<uint32_t> ends_{0};
  size_t elements_ = 0;
  Attributes attributes_;
  std::vector<Reference> types_;
  std::vector<Reference> annotations_;
};

Metadata::Metadata(ByteCursor in) { Parser(*this, in).parse(); }

std::shared_ptr<const Metadata> MetadataCache::read(const Input& input, Extent record) {
  if (record.size() > kLargestMetadata) throw InputError(input.place(record.begin), "the metadata exceeds 8 MiB");
  Buffer bytes;
  input.read_at(record.begin, bytes, record.size());
  ByteCursor in(bytes.view(), input.place(record.begin));
  skip_numbers(in, 5);  // Size, type, time, duration and id.
  const std::lock_guard lock(mutex_);
  if (latest_ == nullptr || in.rest() != latest_bytes_) {
    latest_ = std::make_shared<const Metadata>(in);
    latest_bytes_ = in.rest();
  }
  return latest_;
}

const Member* Class::member(std::string_view wanted) const {
  const auto found = std::ranges::find(members, wanted, &Member::name);
  return found == members.end() ? nullptr : &*found;
}

int64_t read_integer(const Member& member, ByteCursor& in, const TickClock& clock) {
  const Base base = member.type->base;
  const uint64_t bits = base <= Base::kByte ? in.read<uint8_t>("a field") : read_number(in, "a field");
  const unsigned unused = base == Base::kLong ? 0 : base == Base::kInt ? 32 : base <= Base::kByte ? 56 : 48;
  const int64_t value = member.is_unsigned || base == Base::kChar ? static_cast<int64_t>(bits << unused >> unused)
                                                                  : static_cast<int64_t>(bits << unused) >> unused;
  // The extremes stand for "unknown" and "forever".
  if (member.unit == TimeUnit::kNone || value == kInt64Min || value == kInt64Max) return value;
  if (member.unit == TimeUnit::kScaled) return saturating_mul(value, member.scale_ns);
  return member.unit == TimeUnit::kTickSpan ? clock.span_ns(value) : clock.time_ns(value);
}

void skip_value(const Class& type, ByteCursor& in, unsigned depth) {
  if (type.numbers != 0) return skip_numbers(in, type.numbers);
  if (type.base == Base::kString) return skip_string(in);
  if (type.base != Base::kStruct)
    return in.skip(type.base <= Base::kByte ? 1 : type.base == Base::kFloat ? 4 : 8, "a field");
  if (type.members.empty()) in.fail("a value is of a class that the metadata does not describe");
  if (depth == kDeepestValue) in.fail("values are nested more than 16 deep");
  for (const Member& member : type.members) skip_member(member, in, depth + 1);
}

void skip_member(const Member& member, ByteCursor& in, unsigned depth) {
  uint64_t count = member.is_array ? read_count(in, "an array") : 1;
  if (const uint32_t each = member.is_key ? 1 : member.type->numbers; each != 0) return skip_numbers(in, count * each);
  for (; count != 0; --count) skip_value(*member.type, in, depth);
}

}  // namespace traceconv::jfr
