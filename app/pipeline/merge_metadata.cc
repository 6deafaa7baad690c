#include "app/pipeline/merge_metadata.h"

#include <fmt/format.h>

#include <set>

#include "converter/analysis/kernel/syscall_names.h"
#include "converter/base/os/file.h"
#include "converter/base/text/text.h"
#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"
#include "schemas/chrome_json.h"

namespace traceconv {
namespace {

// Other properties are for one format's own use, and the clocks have been merged already.
bool is_for_people(const Attribute& attribute) {
  namespace json = chrome_json_schema;
  const std::string_view key = attribute.key;
  return attribute.kind == AttributeKind::kArg || key == kArchitecture ||
         (attribute.kind == AttributeKind::kProperty && key.starts_with(json::kPrefix) && key != json::kClangStartUs &&
          key != json::kPyTorchStartNs && key != json::kHasSampleSlices);
}

std::string packed_form(const Attribute& attribute) {
  Buffer packed;
  add_attribute(packed, attribute.kind, attribute.key).copy(attribute.value);
  return std::string(packed.view());
}

}  // namespace

void merge_metadata(std::string& attributes, std::span<const Source> sources,
                    const std::function<void(const Source&, MetadataOwner&)>& renumber) {
  std::set<std::string> known;
  for (AttributeReader in(attributes); in.more();) {
    if (const Attribute attribute = in.next(); is_for_people(attribute)) known.insert(packed_form(attribute));
  }
  std::set<std::string> names;
  std::set<std::string> known_events;
  Buffer events, own_events;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Source& source = sources[i];
    std::string name = repair_utf8(base_name(source.name));
    if (!names.insert(name).second) name += fmt::format(", input {}", i);
    for (AttributeReader in(source.info.attributes); in.more();) {
      const Attribute attribute = in.next();
      if (is_for_people(attribute) && !known.contains(packed_form(attribute)))
        attributes += packed_form({attribute.kind, fmt::format("{} ({})", attribute.key, name), attribute.value});
    }

    own_events.clear();
    copy_metadata_events(source.info.attributes, own_events, [&](MetadataOwner& owner) {
      renumber(source, owner);
      return true;
    });
    for (ValueReader in(own_events.view()); in.more();) {
      const Value event = in.value();
      if (known_events.emplace(event.bytes).second) ValueWriter(events).copy(event);  // Parts repeat them.
    }
  }
  set_metadata_events(attributes, events.view());
  set_property(attributes, chrome_json_schema::kRowCount, std::nullopt);
  set_property(attributes, kRank, std::nullopt);
}

}  // namespace traceconv
