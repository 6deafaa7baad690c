#include "readers/chrome_json/present_event.h"

#include <algorithm>

#include "schemas/chrome_json.h"

namespace traceconv::chrome_json {

std::string_view PresentEvent::text_of(RareKey key) {
  if (!keys.has(key)) return {};
  in_->seek(keys.mark(key));
  return in_->text(text_);
}

Value PresentEvent::args() {
  if (keys.args == nullptr) return {};
  in_->seek(keys.args);
  if (in_->peek() != '{') return {};
  args_.clear();
  in_->copy_value(args_);
  return ValueReader(args_.view()).value();
}

uint64_t PresentEvent::operation_key(bool with_name) {
  uint64_t key = hash_pair(hash_bytes(keys.category), hash_bytes(text_of(RareKey::kScope)));
  if (with_name) key = hash_pair(key, hash_bytes(keys.name));
  if (keys.has(RareKey::kId) || !keys.has(RareKey::kId2)) return hash_pair(key, hash_bytes(text_of(RareKey::kId)));

  in_->seek(keys.mark(RareKey::kId2));
  if (in_->peek() != '{' || !in_->open('{', '}')) return key;
  if (in_->key(text_) == "local") key = hash_pair(key, keys.pid.label ? hash_bytes(*keys.pid.label) : keys.pid.number);
  return hash_pair(key, hash_bytes(in_->text(text_)));
}

void PresentEvent::copy_value(json::Tokens::Mark value, Buffer& to) {
  in_->seek(value);
  in_->copy_value(to);
}

void PresentEvent::copy_as_metadata(Buffer& to) {
  ValueWriter out(to);
  const size_t begun = out.begin_object();
  in_->seek(keys.start);
  for (bool more = in_->open('{', '}'); more; more = in_->next('}')) {
    const std::string_view key = in_->key(text_);
    if (key == "ph" || key == "pid" || key == "tid") {
      in_->skip_value();
      continue;
    }
    out.key(key);
    if (key == "ts" || key == "tts" || key == "tdur") {
      out.integer(reader_.read_time(*in_).value_or(0));
    } else {
      in_->copy_value(to);
    }
  }
  out.end(begun);
}

void PresentEvent::keep_phase() {
  if (wants_args) add_attribute(attributes, AttributeKind::kProperty, chrome_json_schema::kPhase).string(keys.phase);
}

void PresentEvent::keep_legacy_id() {
  const RareKey id = keys.has(RareKey::kId) ? RareKey::kId : RareKey::kId2;
  if (wants_args && keys.has(id)) {
    add_attribute(attributes, AttributeKind::kProperty, chrome_json_schema::kLegacyId);
    copy_value(keys.mark(id), attributes);
  }
  drop(RareKey::kId);
  drop(RareKey::kId2);
}

void PresentEvent::keep_number(std::string_view property, const ThreadNumber& id) {
  if (wants_args && id.is_given && !id.label) {
    add_attribute(attributes, AttributeKind::kProperty, property).integer(id.number);
  }
}

void PresentEvent::put_first(std::string_view property, std::string_view text) {
  const auto size = static_cast<ptrdiff_t>(attributes.size());
  add_attribute(attributes, AttributeKind::kProperty, property).string(text);
  std::rotate(attributes.data(), attributes.data() + size, attributes.data() + attributes.size());
}

void PresentEvent::keep_key(std::string_view key, json::Tokens::Mark value) {
  add_json_property(attributes, key);
  copy_value(value, attributes);
}

void PresentEvent::keep_rare_keys(Window& window) {
  if (keys.has(RareKey::kStack)) read_stack();
  if (keys.has(RareKey::kFrame)) {
    window.has_frame_ids = true;
    put_first(kFrameIdKey, text_of(RareKey::kFrame));
    drop(RareKey::kFrame);
  }
  if (!wants_args) return;
  if (keys.has(RareKey::kBindId)) keep_bound_flow();
  for (uint32_t left = keys.rare_keys; left != 0; left &= left - 1) {
    const int key = std::countr_zero(left);
    keep_key(kRareKeyNames[key], keys.rare_marks[key]);
  }
}

void PresentEvent::keep_bound_flow() {
  const uint64_t flow = hash_bytes(text_of(RareKey::kBindId));
  if (text_of(RareKey::kFlowOut) == "true") {
    add_attribute(attributes, AttributeKind::kFlow).unsigned_integer(flow);
  } else if (text_of(RareKey::kFlowIn) == "true") {
    add_attribute(attributes, AttributeKind::kFlowEnd).unsigned_integer(flow);
  }
}

// Names or addresses, the root first.
void PresentEvent::read_stack() {
  in_->seek(keys.mark(RareKey::kStack));
  if (in_->peek() != '[') return;
  for (bool more = in_->open('[', ']'); more; more = in_->next(']')) {
    const std::string_view name = in_->text(text_);
    stack_.push_back(catalog_.intern_frame(name.empty() ? "[unknown]" : name));
  }
  std::reverse(stack_.begin(), stack_.end());
  drop(RareKey::kStack);
}

}  // namespace traceconv::chrome_json
