#include "writers/nettrace/labels.h"

namespace traceconv::nettrace_writer {

using wire::LabelTag;

uint32_t LabelLists::add(const Event& event, const Layout& layout, const Activity& activity) {
  list_.clear();
  bool has_own_activity = false;
  for (AttributeReader in(event.attributes()); in.more();) {
    const Attribute attribute = in.next();
    has_own_activity |= attribute.kind == AttributeKind::kActivityId;
    if (!has_key(attribute.kind)) add_attribute(attribute);
    if (layout.args_are_labels && is_shown_as_field(attribute.kind)) add_pair(attribute.key, attribute.value);
  }
  if (layout.role == Role::kSample && event.name_size != 0 && !is_native(*layout.type)) {
    add_pair(wire::kNameLabel, {ValueKind::kString, 0, event.name()});
  }
  if (!has_own_activity) {
    add_activity(LabelTag::kActivity, activity.number);
    add_activity(LabelTag::kRelatedActivity, activity.parent);
  }
  return list_.empty() ? 0 : commit();
}

Buffer& LabelLists::start(LabelTag tag) {
  last_tag_ = list_.size();
  list_.put(tag);
  return list_;
}

// PerfView's start-stop views accept only ids that encode a path, as EventSource makes them. This one is //1/number.
void LabelLists::add_activity(LabelTag tag, uint64_t number) {
  if (number == 0) return;
  constexpr uint64_t kOneThenFourBytes = 0x1f;
  constexpr uint32_t kChecksumSeed = 0x599d99ad;
  const uint64_t path = kOneThenFourBytes | (number & UINT32_MAX) << 8;
  const auto high = static_cast<uint32_t>(number >> 32);
  start(tag).put(path);
  list_.put(high);
  list_.put(static_cast<uint32_t>(path) + static_cast<uint32_t>(path >> 32) + high + kChecksumSeed);
}

void LabelLists::add_attribute(const Attribute& attribute) {
  const Value& value = attribute.value;
  const auto add_id = [&](LabelTag tag) {
    if (value.bytes.size() == sizeof(Guid)) start(tag).append(value.bytes);
  };
  switch (attribute.kind) {
    case AttributeKind::kActivityId:
      return add_id(LabelTag::kActivity);
    case AttributeKind::kRelatedActivityId:
      return add_id(LabelTag::kRelatedActivity);
    case AttributeKind::kTraceId:
      return add_id(LabelTag::kTraceId);
    case AttributeKind::kSpanId:
      return start(LabelTag::kSpanId).put(value.bits);
    case AttributeKind::kOpcode:
      return start(LabelTag::kOpcode).put(static_cast<uint8_t>(value.bits));
    case AttributeKind::kVersion:
      return start(LabelTag::kVersion).put(static_cast<uint8_t>(value.bits));
    case AttributeKind::kThreadTime:
      return add_pair(wire::kThreadTimeLabel, value);
    case AttributeKind::kThreadDuration:
      return add_pair(wire::kThreadDurationLabel, value);
    case AttributeKind::kFlow:
      return add_pair(wire::kFlowLabel, value);
    case AttributeKind::kFlowEnd:
      return add_pair(wire::kFlowEndLabel, value);
    default:
      return;
  }
}

void LabelLists::add_pair(std::string_view key, const Value& value) {
  if (value.kind == ValueKind::kInt || value.kind == ValueKind::kUint) {
    start(LabelTag::kInteger).put_sized(key);
    return list_.put_varint(zigzag(value.as_int()));
  }
  start(LabelTag::kText).put_sized(key);
  if (value.kind == ValueKind::kString) return list_.put_sized(value.bytes);
  json_.clear();
  append_json(json_, value);
  list_.put_sized(json_.view());
}

uint32_t LabelLists::commit() {
  if (list_.size() > kFullBlockSize) {
    ++dropped;
    return 0;
  }
  list_.data()[last_tag_] = static_cast<char>(list_.data()[last_tag_] | wire::kLastLabel);
  if (list_.view() == previous_list_.view()) return last_id_;
  ++last_id_;
  if (first_id_ == 0 || blocks_.size() - begun_ >= kFullBlockSize) {
    begun_ = begin_block(blocks_);
    first_id_ = last_id_;
    blocks_.put(first_id_);
    blocks_.put(uint32_t{0});
  }
  blocks_.append(list_.view());
  store(blocks_.data() + begun_ + sizeof(first_id_), last_id_ - first_id_ + 1);
  end_block(blocks_, begun_, wire::BlockKind::kLabels);
  list_.swap(previous_list_);
  return last_id_;
}

}  // namespace traceconv::nettrace_writer
