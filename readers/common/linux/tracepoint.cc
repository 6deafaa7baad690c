#include "readers/common/linux/tracepoint.h"

#include <algorithm>
#include <charconv>

#include "converter/base/text/text.h"

namespace traceconv {
namespace {

// The most that one byte of a payload grows to: U+FFFD has three bytes, and a pointer eight.
constexpr size_t kMaxGrowth = 8;
constexpr size_t kCopySlack = 16;

FieldKind number_kind(const TracepointField& field) {
  if (field.is_pointer) return FieldKind::kPointer;
  switch (field.item_size) {
    case 1:
      return field.is_signed ? FieldKind::kInt8 : FieldKind::kUint8;
    case 2:
      return field.is_signed ? FieldKind::kInt16 : FieldKind::kUint16;
    case 4:
      return field.is_signed ? FieldKind::kInt32 : FieldKind::kUint32;
    default:
      return field.is_signed ? FieldKind::kInt64 : FieldKind::kUint64;
  }
}

size_t packed_item_size(const TracepointField& field) { return field.is_pointer ? 8 : field.item_size; }

char* store_numbers(char* to, std::string_view items, const TracepointField& field) {
  for (size_t at = 0; at + field.item_size <= items.size(); at += field.item_size) {
    store(to, load_number(items.data() + at, field.item_size, field.order));
    to += packed_item_size(field);
  }
  return to;
}

char* store_sized(char* to, std::string_view bytes) {
  return store_bytes(store(to, static_cast<uint32_t>(bytes.size())), bytes);
}

char* store_text(char* to, std::string_view bytes, Tracepoint::Repacked& result) {
  const std::string_view text = until_nul(bytes);
  if (is_utf8(text)) return store_sized(to, text);
  result = Tracepoint::Repacked::kRepairedText;
  return store_sized(to, repair_utf8(text));
}

// Task names fill most char arrays, so this takes ASCII eight bytes at a time.
char* store_fixed_text(char* to, std::string_view bytes, Tracepoint::Repacked& result) {
  constexpr uint64_t kLowBits = 0x0101010101010101;
  constexpr uint64_t kHighBits = 0x8080808080808080;
  for (size_t at = 0; at + 8 <= bytes.size(); at += 8) {
    const auto word = load<uint64_t>(bytes.data() + at);
    store(to + sizeof(uint32_t) + at, word);
    const uint64_t nul_or_high = ((word - kLowBits) | word) & kHighBits;
    if (nul_or_high == 0) continue;
    const size_t size = at + __builtin_ctzll(nul_or_high) / 8;
    if (bytes[size] != '\0') break;
    return store(to, static_cast<uint32_t>(size)) + size;
  }
  return store_text(to, bytes, result);
}

char* store_variable(char* to, std::string_view bytes, const TracepointField& field, Tracepoint::Repacked& result) {
  if (field.shape == TracepointField::Shape::kText) return store_text(to, bytes, result);
  if (field.shape == TracepointField::Shape::kBytes) return store_sized(to, bytes);
  return store_numbers(store(to, static_cast<uint32_t>(bytes.size() / field.item_size)), bytes, field);
}

}  // namespace

RecordType tracepoint_type(std::string_view system, std::string_view name) {
  RecordType type;
  type.provider = repair_utf8(system);
  type.name = repair_utf8(name);
  type.category = type.provider;
  type.source_name = system.empty() ? type.name : type.provider + ":" + type.name;
  return type;
}

Tracepoint::Tracepoint(TracepointFormat format, const PrintkStrings* strings)
    : format_(std::move(format)), strings_(strings), type_(tracepoint_type(format_.system, format_.name)) {
  size_t total_size = 0;
  for (const TracepointField& field : format_.fields) {
    if (field.is_common()) continue;
    add_field(field);
    total_size += field.size;
    least_payload_ = std::max(least_payload_, size_t{field.offset} + field.size);
    fixed_room_ += sizeof(uint32_t) + kMaxGrowth * field.size;
  }
  // Fields that overlap would let a small payload stand for any amount of output.
  least_payload_ = std::max(least_payload_, total_size / 2);
  const bool only_copies = std::ranges::all_of(steps_, [](const Step& step) { return step.action == Action::kCopy; });
  if (only_copies && total_size <= UINT16_MAX) {
    uint32_t size = 0;
    for (const Step& step : steps_) size += step.size;
    copied_size_ = size;
  }
}

void Tracepoint::add_field(const TracepointField& field) {
  using Shape = TracepointField::Shape;
  const bool is_fixed = field.storage == TracepointField::Storage::kFixed;
  Field& declared = type_.fields.emplace_back(Field{field.name, number_kind(field)});
  if (field.shape == Shape::kTextAddress && strings_ != nullptr && !strings_->empty()) {
    declared.kind = FieldKind::kString;
    fixed_room_ += PrintkStrings::kMaxSize;
    return add_step(Action::kTextAddress, field);
  }
  if (field.shape == Shape::kText || field.shape == Shape::kBytes) {
    declared.kind = field.shape == Shape::kText ? FieldKind::kString : FieldKind::kBytes;
    return add_step(is_fixed && field.shape == Shape::kText ? Action::kFixedText : Action::kVariable, field);
  }
  if (field.shape == Shape::kNumbers) {
    declared.children.push_back({"", declared.kind});
    declared.kind = FieldKind::kArray;
    if (!is_fixed) return add_step(Action::kVariable, field);
    declared.count = field.size / field.item_size;
  }
  const bool same_bytes = field.order == ByteOrder::kLittle && packed_item_size(field) == field.item_size;
  add_step(same_bytes ? Action::kCopy : Action::kConvert, field);
}

void Tracepoint::add_step(Action action, const TracepointField& field) {
  if (action == Action::kCopy && !steps_.empty()) {
    Step& last = steps_.back();
    if (last.action == Action::kCopy && last.offset + last.size == field.offset) {
      last.size += field.size;
      return;
    }
  }
  steps_.push_back({action, field.offset, field.size, &field});
}

// An address that is not in the table is written in hex, as trace-cmd prints it.
char* Tracepoint::store_text_at(uint64_t address, char* to) const {
  if (const std::optional<std::string_view> text = strings_->find(address)) return store_sized(to, *text);
  char hex[16];
  const char* end = std::to_chars(hex, std::end(hex), address, 16).ptr;
  return store_sized(to, {hex, static_cast<size_t>(end - hex)});
}

Tracepoint::Repacked Tracepoint::repack(std::string_view payload, Buffer& to) const {
  if (payload.size() < least_payload_) return Repacked::kMisfit;
  size_t variable_budget = 2 * payload.size();
  char* at = to.room(fixed_room_ + kMaxGrowth * variable_budget + kCopySlack);
  Repacked result = Repacked::kWhole;
  for (const Step& step : steps_) {
    const std::string_view bytes(payload.data() + step.offset, step.size);
    switch (step.action) {
      case Action::kCopy:
        at = store_bytes(at, bytes);
        break;
      case Action::kFixedText:
        at = store_fixed_text(at, bytes, result);
        break;
      case Action::kConvert:
        at = store_numbers(at, bytes, *step.field);
        break;
      case Action::kTextAddress:
        at = store_text_at(load_number(bytes.data(), step.size, step.field->order), at);
        break;
      case Action::kVariable: {
        const std::optional<std::string_view> contents = step.field->bytes(payload);
        if (!contents || contents->size() > variable_budget) return Repacked::kMisfit;
        variable_budget -= contents->size();
        at = store_variable(at, *contents, *step.field, result);
      }
    }
  }
  to.advance_to(at);
  return result;
}

}  // namespace traceconv
