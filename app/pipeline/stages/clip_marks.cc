#include "app/pipeline/stages/clip_marks.h"

#include "converter/ir/attribute_edits.h"

namespace traceconv {
namespace {

constexpr std::string_view kClippedBefore = "clipped_before_ns";
constexpr std::string_view kClippedEnd = "clipped_end";
constexpr std::string_view kFullDuration = "full_duration_ns";

// JSON has the numbers that a double cannot hold in quotes, and no slice is that long.
std::optional<int64_t> marked_time(const Value& value) {
  const bool is_number = value.kind == ValueKind::kInt || value.kind == ValueKind::kUint;
  return is_number && value.as_int() >= 0 ? std::optional(value.as_int()) : std::nullopt;
}

}  // namespace

ClipMarks ClipMarks::of(const Event& event) {
  ClipMarks marks;
  for (AttributeReader in(event.attributes()); in.more();) {
    const Attribute attribute = in.next();
    if (attribute.kind != AttributeKind::kArg) continue;
    if (attribute.key == kClippedBefore) marks.before_ns = marked_time(attribute.value);
    if (attribute.key == kClippedEnd) marks.goes_on = true;
    if (attribute.key == kFullDuration) marks.full_ns = marked_time(attribute.value);
  }
  return marks;
}

Event& ClipMarks::add_marked(const Event& event, Chunk& to) const {
  Buffer attributes;
  copy_attributes_if(event.attributes(), attributes, [](const Attribute& a) {
    return a.kind != AttributeKind::kArg || (a.key != kClippedBefore && a.key != kClippedEnd && a.key != kFullDuration);
  });
  if (before_ns) add_arg(attributes, kClippedBefore).integer(*before_ns);
  if (goes_on) add_arg(attributes, kClippedEnd).boolean(true);
  if (full_ns && any()) add_arg(attributes, kFullDuration).integer(*full_ns);
  return to.add(event, {event.stack(), event.name(), event.fields(), attributes.view()});
}

}  // namespace traceconv
