// Turns the keys of one event into rows of a window.
#pragma once

#include <array>
#include <vector>

#include "converter/ir/reader.h"
#include "readers/chrome_json/event_fields.h"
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
  void decode(Tokens& in);

 private:
  void add_event();
  void add_sample();
  void add_complete(Event& row);
  void add_instant(Event& row);
  void add_record(Event& row);
  void add_linked(Event& row, Kind kind);
  void add_legacy_async(Event& row, Kind kind);
  void add_flow(Event& row, Kind kind);
  void add_counter(Event& row);
  void add_series(Event& row, std::string_view args);
  void add_metadata();
  void add_profile_notice();
  void add_on_thread(Event& row, Kind kind);
  void add_row(Event& row);
  void skip_event(const LossKind& why);

  void keep_common_keys(Kind kind);
  void keep_rare_keys();
  void keep_number(std::string_view property, const ThreadNumber& id);
  void put_first(std::string_view key, std::string_view text);
  void read_stack();
  uint64_t operation_key(bool with_name);

  // These move the cursor. A text is valid until the next call.
  std::string_view text_of(RareKey key);
  void drop(RareKey key) { event_.rare_keys &= ~(1U << static_cast<unsigned>(key)); }

  Place place() const { return {file_, window_->offset + (start_ - window_->text.data())}; }

  Catalog& catalog_;
  const std::string_view file_;
  const ListKind list_;
  const bool wants_args_;
  FieldReader fields_;
  TypeCache types_;
  WindowTracks tracks_;

  // Of the present event.
  Window* window_ = nullptr;
  Tokens* in_ = nullptr;
  const char* start_ = nullptr;
  EventFields event_;
  Buffer attributes_;
  std::vector<FrameId> stack_;
  Buffer scratch_, values_;
};

}  // namespace traceconv::chrome_json
