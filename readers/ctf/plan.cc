#include "readers/ctf/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "converter/base/text/text.h"
#include "readers/ctf/shorten.h"

namespace traceconv::ctf {
namespace {

constexpr size_t kBytesPerDeclaration = 64;

Role role_by_name(Scope scope, std::string_view name) {
  constexpr struct {
    Scope scope;
    std::string_view name;
    Role role;
  } kNames[] = {{Scope::kPacketHeader, "magic", Role::kMagic},
                {Scope::kPacketHeader, "stream_id", Role::kStreamClass},
                {Scope::kPacketHeader, "stream_instance_id", Role::kStreamInstance},
                {Scope::kPacketContext, "content_size", Role::kContentBits},
                {Scope::kPacketContext, "packet_size", Role::kPacketBits},
                {Scope::kPacketContext, "packet_seq_num", Role::kSequence},
                {Scope::kPacketContext, "events_discarded", Role::kDiscarded},
                {Scope::kPacketContext, "timestamp_begin", Role::kTime},
                {Scope::kPacketContext, "timestamp_end", Role::kEndTime},
                {Scope::kEventHeader, "id", Role::kEventClass},
                {Scope::kEventHeader, "timestamp", Role::kTime}};
  for (const auto& known : kNames) {
    if (known.scope == scope && known.name == name) return known.role;
  }
  return Role::kNone;
}

FieldKind kind_of_number(const FieldClass& type, uint8_t width) {
  if (type.kind == FieldClass::kBool) return FieldKind::kBool;
  if (type.kind == FieldClass::kFloat) return width == 4 ? FieldKind::kFloat : FieldKind::kDouble;
  if (width == 8 && type.is_hex && !type.is_signed) return FieldKind::kPointer;
  constexpr FieldKind kSigned[] = {FieldKind::kInt8, FieldKind::kInt16, FieldKind::kInt32, FieldKind::kInt64};
  constexpr FieldKind kUnsigned[] = {FieldKind::kUint8, FieldKind::kUint16, FieldKind::kUint32, FieldKind::kUint64};
  return (type.is_signed ? kSigned : kUnsigned)[std::countr_zero(width)];
}

size_t weight_of(const std::vector<Field>& fields) {
  size_t weight = fields.size();
  for (const Field& field : fields) weight += field.name.size() / kBytesPerDeclaration + weight_of(field.children);
  return weight;
}

// Until shorten(), each integer has a slot of its own.
class Compiler {
 public:
  explicit Compiler(const Metadata& metadata) : metadata_(metadata) {}

  Plan compile() {
    plan_.environment = metadata_.environment;
    std::vector<Field> unused;
    add_scope(Scope::kPacketHeader, metadata_.packet_header, plan_.packet_header, unused);
    plan_.header_roles = roles_;

    const std::vector<StreamClass> implied(1);
    const std::vector<StreamClass>& streams = metadata_.streams.empty() ? implied : metadata_.streams;
    std::map<uint64_t, std::vector<const EventClass*>> events;
    for (const EventClass& event : metadata_.events) events[event.stream.value_or(streams[0].id)].push_back(&event);
    for (const StreamClass& stream : streams) add_stream(stream, events[stream.id]);

    std::vector<uint32_t> slots(is_read_.size(), kNoSlot);
    for (uint32_t slot = 0; slot < slots.size(); ++slot) {
      if (slot < kRoleCount || is_read_[slot]) slots[slot] = slot < kRoleCount ? slot : plan_.slot_count++;
    }
    shorten(plan_.packet_header, slots);
    for (auto& [id, stream] : plan_.streams) {
      for (Steps* steps : {&stream.packet_context, &stream.event_header, &stream.common_context})
        shorten(*steps, slots);
    }
    for (EventPlan& event : plan_.events) shorten(event.steps, slots);
    return std::move(plan_);
  }

 private:
  struct Integer {
    uint32_t slot;
    const FieldClass* type;
  };
  using Path = std::vector<std::string_view>;

  void count(size_t declarations) {
    declarations_.count(declarations);
    plan_.memory += declarations * (sizeof(Step) + sizeof(Field));
  }

  void add_stream(const StreamClass& stream, const std::vector<const EventClass*>& events) {
    if (plan_.streams.contains(stream.id)) throw MetadataError{fmt::format("two streams have the id {}", stream.id)};
    StreamPlan& plan = plan_.streams[stream.id];
    roles_ = plan_.header_roles;
    clock_ = stream.clock;
    std::vector<Field> fields;
    add_scope(Scope::kPacketContext, stream.packet_context, plan.packet_context, fields);
    add_scope(Scope::kEventHeader, stream.event_header, plan.event_header, fields);
    add_scope(Scope::kCommonContext, stream.common_context, plan.common_context, fields);
    is_timeless_ = roles_[Role::kTime] == 0;
    for (const EventClass* event : events) {
      if (!plan.by_id.emplace(event->id, plan_.events.size()).second)
        throw MetadataError{fmt::format("two events of stream {} have the id {}", stream.id, event->id)};
      add_event(*event, fields);
    }
    plan.by_small_id.assign(events.size() * 4, StreamPlan::kNoEvent);
    for (const auto& [id, index] : plan.by_id) {
      if (id < plan.by_small_id.size()) plan.by_small_id[id] = index;
    }
    plan.roles = roles_;
    const auto& clocks = metadata_.clocks;
    const auto clock = metadata_.is_tsdl && clocks.size() == 1 ? clocks.begin() : clocks.find(std::string(clock_));
    if (clock != clocks.end()) plan.clock = clock->second;
    if (plan.clock.frequency == 0) throw MetadataError{"a clock has the frequency 0"};
  }

  void add_event(const EventClass& event, const std::vector<Field>& shared) try {
    count(1 + weight_of(shared));
    EventPlan& plan = plan_.events.emplace_back();
    plan.name = event.name.empty() ? fmt::format("event {}", event.id) : event.name;
    plan.fields = shared;
    add_scope(Scope::kEventContext, event.context, plan.steps, plan.fields);
    plan.first_of_payload = plan.fields.size();
    add_scope(Scope::kPayload, event.payload, plan.steps, plan.fields);
  } catch (const MetadataError& error) {
    throw MetadataError{fmt::format("event '{}': {}", printable(event.name.substr(0, 80)), error.cause)};
  }

  void add_scope(Scope scope, const FieldClassPtr& type, Steps& steps, std::vector<Field>& fields) {
    scope_ = scope;
    for (auto later = static_cast<size_t>(scope); later < integers_.size(); ++later) integers_[later].clear();
    if (type == nullptr) return;
    if (type->kind != FieldClass::kStruct) throw MetadataError{"a header, a context or a payload is no structure"};
    steps.push_back({.op = Step::kAlign, .size = type->align});
    add_members(*type, steps, fields);
  }

  void add_members(const FieldClass& type, Steps& steps, std::vector<Field>& fields) {
    for (const Member& member : type.members) {
      path_.push_back(member.name);
      const size_t before = fields.size();
      add_field(*member.type, member.name, steps, fields);
      if (fields.size() != before && !member.type->labels.empty() && fields.back().kind != FieldKind::kBytes) {
        const uint32_t slot = steps.back().slot;
        is_read_[slot] = true;
        for (const Label& label : member.type->labels) count(1 + label.name.size() / kBytesPerDeclaration);
        steps.push_back({.op = Step::kLabel, .slot = slot, .labels = member.type->labels});
        fields.push_back({member.name + "_label", FieldKind::kString});
      }
      path_.pop_back();
    }
  }

  // Adds one field, or none if there is nothing to show.
  void add_field(const FieldClass& type, const std::string& name, Steps& steps, std::vector<Field>& fields) {
    count(1 + name.size() / kBytesPerDeclaration);
    steps.push_back({.op = Step::kAlign, .size = type.align});
    Field field{name, FieldKind::kStruct};
    Step step{
        .is_big_endian = type.order == ByteOrder::kOfTrace ? metadata_.is_big_endian : type.order == ByteOrder::kBig,
        .size = type.length};
    if (type.location) step.slot = read_later(*type.location).slot;
    switch (type.kind) {
      case FieldClass::kInteger:
      case FieldClass::kLeb128:
      case FieldClass::kBool:
      case FieldClass::kFloat:
        describe_number(type, step, field);
        break;
      case FieldClass::kString:
      case FieldClass::kText:
        step.op = type.kind == FieldClass::kString ? Step::kString : Step::kText;
        step.width = type.unit;
        field.kind = FieldKind::kString;
        break;
      case FieldClass::kBlob:
        step.op = Step::kBlob;
        field.kind = FieldKind::kBytes;
        break;
      case FieldClass::kArray:
        step.op = Step::kArray;
        describe_items(*type.members[0].type, step, field);
        break;
      case FieldClass::kStruct:
        add_members(type, steps, field.children);
        break;
      case FieldClass::kVariant:
      case FieldClass::kOptional:
        describe_options(type, step, field);
        break;
    }
    if (type.kind != FieldClass::kStruct) steps.push_back(std::move(step));
    if (field.kind != FieldKind::kStruct || !field.children.empty()) fields.push_back(std::move(field));
  }

  Role role_of(const FieldClass& type) const {
    const std::string_view name = path_.back();
    if (scope_ == Scope::kPacketContext && path_.size() == 1 && name == "cpu_id") return Role::kCpu;
    // Zephyr's instrumentation has the time nowhere else.
    if (scope_ == Scope::kPayload && is_timeless_ && path_.size() == 1 && name == "timestamp") return Role::kTime;
    if (scope_ > Scope::kEventHeader) return Role::kNone;
    if (!metadata_.is_tsdl) return type.role;
    return scope_ == Scope::kEventHeader && !type.clock.empty() ? Role::kTime : role_by_name(scope_, name);
  }

  void describe_number(const FieldClass& type, Step& step, Field& field) {
    if (type.bits > 64 || (type.kind == FieldClass::kFloat && type.bits != 32 && type.bits != 64)) {
      if (type.bits % 8 != 0 || type.align < 8)
        throw MetadataError{fmt::format("a number of {} bits is not made of whole bytes", type.bits)};
      step = {.op = Step::kBlob, .size = type.bits / 8};
      field.kind = FieldKind::kBytes;
      return;
    }
    step.op = type.kind == FieldClass::kLeb128 ? Step::kLeb128 : Step::kInteger;
    step.size = type.bits;
    step.is_reversed = type.is_reversed;
    step.is_signed = type.is_signed;
    step.is_bool = type.kind == FieldClass::kBool;
    const Role role = type.kind == FieldClass::kFloat ? Role::kNone : role_of(type);
    if (role == Role::kNone || scope_ == Scope::kPayload) {
      step.width = static_cast<uint8_t>(step.is_bool ? 1 : std::bit_ceil((type.bits + 7) / 8));
      field.kind = kind_of_number(type, step.width);
    }
    if (role == Role::kTime && !type.clock.empty()) clock_ = type.clock;
    if (role != Role::kNone) roles_.bits[slot_of(role)] = type.bits;

    // The options of a variant may each have a field at one path. These share a slot.
    const auto [entry, is_new] = integers_[static_cast<size_t>(scope_)].try_emplace(path_, Integer{kNoSlot, &type});
    count(path_.size() * sizeof(Path::value_type) / kBytesPerDeclaration);
    if (role != Role::kNone) {
      entry->second.slot = slot_of(role);
    } else if (entry->second.slot < kRoleCount) {
      entry->second.slot = static_cast<uint32_t>(is_read_.size());
      is_read_.push_back(false);
    }
    step.slot = entry->second.slot;
  }

  void describe_items(const FieldClass& item, Step& step, Field& field) {
    add_field(item, "", step.body, field.children);
    if (field.children.empty()) return;
    step.width = sizeof(uint32_t);
    field.kind = FieldKind::kArray;
  }

  void describe_options(const FieldClass& type, Step& step, Field& field) {
    if (!type.location) throw MetadataError{"a variant has no tag"};
    const FieldClass& tag = *read_later(*type.location).type;
    step.op = Step::kSelect;
    step.size = type.kind == FieldClass::kVariant ? 1 : 0;
    std::multimap<std::string_view, Range> ranges;
    for (const Label& label : tag.labels) {
      ranges.emplace(label.name, label.range);
      if (label.name.starts_with('_')) ranges.emplace(&label.name[1], label.range);
    }
    count(tag.labels.size() / 4);
    for (const Member& member : type.members) {
      Step option{.op = Step::kOption};
      for (const Range& range : member.ranges) option.labels.push_back({"", range});
      for (auto [at, end] = ranges.equal_range(member.name); metadata_.is_tsdl && at != end; ++at)
        option.labels.push_back({"", at->second});
      count(option.labels.size() + member.name.size() / kBytesPerDeclaration);
      Field shown{member.name.empty() ? fmt::format("option{}", step.body.size()) : member.name};
      describe_items(*member.type, option, shown);
      if (option.width != 0) field.children.push_back(std::move(shown));
      step.body.push_back(std::move(option));
    }
    if (type.kind == FieldClass::kVariant || field.children.empty()) return;
    field.kind = FieldKind::kArray;
    field.children = std::vector(std::move(field.children[0].children));
  }

  const Integer* find(Scope scope, Path path, const Location& location) const {
    for (const std::string& step : location.path) {
      if (step.empty() && path.empty()) return nullptr;
      step.empty() ? path.pop_back() : path.push_back(step);
    }
    const auto& integers = integers_[static_cast<size_t>(scope)];
    const auto found = integers.find(path);
    return found == integers.end() ? nullptr : &found->second;
  }

  Integer read_later(const Location& location) {
    count(location.path.size() / 4);
    Path around(path_.begin(), path_.end() - 1);
    const Integer* found = location.origin ? find(*location.origin, {}, location) : find(scope_, around, location);
    for (auto scope = static_cast<int>(scope_); metadata_.is_tsdl && !location.origin && found == nullptr;) {
      if (around.empty() && --scope < 0) break;
      if (!around.empty()) around.pop_back();
      found = find(static_cast<Scope>(scope), around, location);
    }
    if (found == nullptr) {
      throw MetadataError{
          fmt::format("the length or tag of '{}' is no earlier integer", printable(path_.back().substr(0, 80)))};
    }
    is_read_[found->slot] = true;
    return *found;
  }

  const Metadata& metadata_;
  Plan plan_;
  Declarations declarations_;
  std::vector<bool> is_read_ = std::vector<bool>(kRoleCount);  // By slot.
  std::array<std::map<Path, Integer>, static_cast<size_t>(Scope::kPayload) + 1> integers_;

  Scope scope_ = Scope::kPacketHeader;
  Path path_;  // Of the field at hand. Arrays and options add nothing to it.
  RoleBits roles_;
  std::string_view clock_;
  bool is_timeless_ = false;
};

}  // namespace

Plan compile(const Metadata& metadata) { return Compiler(metadata).compile(); }

}  // namespace traceconv::ctf
