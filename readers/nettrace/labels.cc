#include "readers/nettrace/labels.h"

#include "converter/ir/attributes.h"

namespace traceconv::nettrace {

using wire::LabelTag;

void LabelReader::read(ByteCursor in) {
  block_.first_id = in.read<uint32_t>("first label list id");
  for (auto count = in.read<uint32_t>("label list count"); count != 0; --count) {
    const size_t start = attributes_.size();
    for (uint8_t tag = 0; (tag & wire::kLastLabel) == 0;) {
      tag = in.read<uint8_t>("label kind");
      add_label(static_cast<LabelTag>(tag & ~wire::kLastLabel), in);
    }
    block_.lists.push_back({static_cast<uint32_t>(start), static_cast<uint32_t>(attributes_.size() - start)});
  }
}

void LabelReader::add_label(LabelTag tag, ByteCursor& in) {
  const auto add_id = [&](AttributeKind kind) { add_attribute(attributes_, kind).bytes(in.bytes(16, "id")); };
  const auto add_number = [&](AttributeKind kind, size_t size, std::string_view key = {}) {
    add_attribute(attributes_, kind, key).unsigned_integer(in.word(size, "label"));
  };
  switch (tag) {
    case LabelTag::kActivity:
      return add_id(AttributeKind::kActivityId);
    case LabelTag::kRelatedActivity:
      return add_id(AttributeKind::kRelatedActivityId);
    case LabelTag::kTraceId:
      return add_id(AttributeKind::kTraceId);
    case LabelTag::kSpanId:
      return add_number(AttributeKind::kSpanId, 8);
    case LabelTag::kOpcode:
      return add_number(AttributeKind::kOpcode, 1);
    case LabelTag::kVersion:
      return add_number(AttributeKind::kVersion, 1);
    case LabelTag::kKeywords:
      return add_number(AttributeKind::kArg, 8, "keywords");
    case LabelTag::kLevel:
      return add_number(AttributeKind::kArg, 1, "level");
    case LabelTag::kText:
    case LabelTag::kInteger: {
      const std::string key = read_utf8(in, "label key");
      return tag == LabelTag::kText ? add_text(key, read_utf8(in, "label")) : add_integer(key, in.varint("label"));
    }
  }
  in.fail("unknown kind of label");
}

void LabelReader::add_text(const std::string& key, const std::string& value) {
  if (is_one_collect_ && key == "Error") return;  // Its way to say that there are no labels.
  const bool is_name = is_ours_ && key == wire::kNameLabel;
  add_attribute(attributes_, is_name ? AttributeKind::kProperty : AttributeKind::kLabel, key).string(value);
}

void LabelReader::add_integer(const std::string& key, uint64_t bits) {
  // one_collect leaves out the zigzag encoding.
  if (is_one_collect_) return add_attribute(attributes_, AttributeKind::kLabel, key).unsigned_integer(bits);
  const int64_t value = unzigzag(bits);
  if (key == wire::kThreadTimeLabel) return add_attribute(attributes_, AttributeKind::kThreadTime).integer(value);
  if (key == wire::kThreadDurationLabel)
    return add_attribute(attributes_, AttributeKind::kThreadDuration).integer(value);
  if (key == wire::kFlowLabel) return add_attribute(attributes_, AttributeKind::kFlow).unsigned_integer(value);
  if (key == wire::kFlowEndLabel) return add_attribute(attributes_, AttributeKind::kFlowEnd).unsigned_integer(value);
  add_attribute(attributes_, AttributeKind::kLabel, key).integer(value);
}

}  // namespace traceconv::nettrace
