#include "readers/chrome_json/notices.h"

namespace traceconv::chrome_json {

void add_metadata_notice(PresentEvent& event, Buffer& to) {
  to.put(Notice::kMetadata);
  event.keys.pid.write(to);
  event.keys.tid.write(to);
  event.copy_as_metadata(to);
}

void add_profile_notice(PresentEvent& event, int64_t time_ns, Buffer& to) {
  if (event.keys.args == nullptr) return;
  to.put(Notice::kProfile);
  event.keys.pid.write(to);
  event.keys.tid.write(to);
  ValueWriter(to).string(event.keys.name);
  ValueWriter(to).string(event.text_of(RareKey::kId));
  ValueWriter(to).integer(time_ns);
  event.copy_value(event.keys.args, to);
}

void add_thread_name_notice(TrackId track, std::string_view name, Buffer& to) {
  to.put(Notice::kThreadName);
  ValueWriter(to).unsigned_integer(index_of(track));
  ValueWriter(to).string(name);
}

}  // namespace traceconv::chrome_json
