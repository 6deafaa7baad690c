// Decides by its phase what an event becomes in a window.
#pragma once

#include <optional>

#include "converter/ir/reader.h"
#include "readers/chrome_json/present_event.h"
#include "readers/chrome_json/window.h"
#include "readers/chrome_json/window_tables.h"

namespace traceconv::chrome_json {

// For one thread at a time.
class EventDecoder {
 public:
  EventDecoder(TraceBuilder& trace, std::string_view file, ListKind list);

  void begin(Window& window);
  // Decodes the object at the cursor. It throws SyntaxError before it changes the window. While the window is in
  // damage, an object that is no event changes nothing; an event ends the damage.
  void decode(json::Tokens& in);
  // Decodes the object at `start` if it is an ordinary event, and returns the place after it. Else it changes nothing,
  // and returns null. The window must not be in damage.
  const char* decode_plain(const char* start);
  // Says that the event of the last decode() was scanned as hollow.
  void report_hollow();

 private:
  void add_event();
  void add_plain_complete(int64_t time_ns, int64_t duration_ns);
  void report_repairs();
  void add_sample();
  void add_complete(Event& row);
  void add_instant(Event& row);
  void add_record(Event& row);
  void add_async(Event& row, Kind kind);
  void add_legacy_async(Event& row, Kind kind);
  void add_flow(Event& row, Kind kind);
  void add_on_thread(Event& row, Kind kind);
  void skip_event(const LossKind& why);

  Place place() const { return {file_, window_->offset + (start_ - window_->text.data())}; }

  const std::string_view file_;
  const ListKind list_;
  TypeCache types_;
  std::optional<NamedTypes> named_types_;
  WindowTracks tracks_;
  Window* window_ = nullptr;
  const char* start_ = nullptr;  // Of the present event.
  PresentEvent event_;
};

}  // namespace traceconv::chrome_json
