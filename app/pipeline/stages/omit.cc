#include "app/pipeline/stages/omit.h"

#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"
#include "converter/ir/dotnet_events.h"

namespace traceconv {
namespace {

// Its args are stacks, which the reader has made samples of. Viewers refuse one without them.
bool is_v8_profile_record(const Event& event) {
  const std::string_view name = event.name();
  return event.kind == Kind::kInstant && (name == "ProfileChunk" || name == "CpuProfile" || name == "Profile") &&
         find_attribute(event.attributes(), AttributeKind::kArg, "data");
}

}  // namespace

void Omit::filter(std::span<const Event> events, Chunk& out) {
  for (Event event : events) {
    if (is_v8_profile_record(event)) {
      ++filtered_;
      continue;
    }
    EventData data = data_of(event);
    if (selection_.no_stacks) data.stack = {};
    if (selection_.no_args) drop_args(event, data);
    out.add(event, data);
  }
}

void Omit::drop_args(Event& event, EventData& data) {
  attributes_.clear();
  copy_attributes_if(event.attributes(), attributes_, [](const Attribute& attribute) {
    return attribute.kind != AttributeKind::kArg && attribute.kind != AttributeKind::kLabel &&
           attribute.key != kLabelUnit;
  });
  data.attributes = attributes_.view();
  TypeId& bare = bare_types_[event.type];
  if (bare == TypeId::kNone) bare = without_fields(event.type);
  if (bare != event.type) data.fields = {};
  event.type = bare;
}

TypeId Omit::without_fields(TypeId id) {
  RecordType type = catalog_[id];
  if (type.fields.empty() || only_names_code(type) || is_thread_sample(type)) return id;
  // A viewer that knows the provider's event would look for its fields.
  if (is_of_dotnet_runtime(type)) type.category = std::exchange(type.provider, {});
  type.fields.clear();
  type.event_id.reset();
  type.provider_guid.reset();
  return catalog_.intern(type);
}

}  // namespace traceconv
