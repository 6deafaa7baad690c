#include "app/pipeline/metadata_events.h"

#include "converter/ir/attribute_edits.h"
#include "converter/ir/conventions.h"
#include "schemas/chrome_json.h"

namespace traceconv {

void copy_metadata_events(std::string_view trace_attributes, Buffer& to,
                          const std::function<bool(MetadataOwner&)>& keeps) {
  const std::optional<Value> list = find_property(trace_attributes, chrome_json_schema::kMetadataEvents);
  if (!list || list->kind != ValueKind::kArray) return;
  Buffer others;
  for (ValueReader events(list->bytes); events.more();) {
    const Value event = events.value();
    if (event.kind != ValueKind::kObject) continue;
    MetadataOwner owner;
    others.clear();
    for (ValueReader in(event.bytes); in.more();) {
      const char* start = in.position();
      const std::string_view key = in.key();
      const Value value = in.value();
      if (key == "name") owner.is_thread = value.bytes.starts_with("thread_");
      if (key == "pid" || key == "tid") {
        (key == "pid" ? owner.pid : owner.tid) = value.as_int();
      } else {
        others.append({start, in.position()});
      }
    }
    if (!keeps(owner)) continue;
    ValueWriter out(to);
    const size_t begun = out.begin_object();
    out.key("pid");
    out.integer(owner.pid);
    out.key("tid");
    out.integer(owner.tid);
    to.append(others.view());
    out.end(begun);
  }
}

void set_metadata_events(std::string& trace_attributes, std::string_view events) {
  const Value list{.kind = ValueKind::kArray, .bytes = events};
  set_property(trace_attributes, chrome_json_schema::kMetadataEvents,
               events.empty() ? std::nullopt : std::optional(list));
}

}  // namespace traceconv
