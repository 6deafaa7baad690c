// The event that is being decoded: its keys, and the attributes and the stack that its row will have.
#pragma once

#include <vector>

#include "converter/ir/attributes.h"
#include "converter/ir/catalog.h"
#include "readers/chrome_json/event_fields.h"
#include "readers/chrome_json/window.h"

namespace traceconv::chrome_json {

// A key that is not dropped is kept as a property, so that JSON output can give it back. Whatever reads a key's value
// moves the cursor of the tokens.
class PresentEvent {
 public:
  PresentEvent(Catalog& catalog, bool wants_args) : wants_args(wants_args), catalog_(catalog), reader_(wants_args) {}

  // Takes the object at the cursor.
  void read(json::Tokens& in) {
    in_ = &in;
    new (&keys) EventFields;
    attributes.clear();
    stack_.clear();
    reader_.read(in, keys, attributes);
  }

  std::string_view text_of(RareKey key);  // Valid until the next call.
  Value args();                           // Likewise. Null unless they are an object.
  // What the events of one async slice or flow have in common.
  uint64_t operation_key(bool with_name);
  void copy_value(json::Tokens::Mark value, Buffer& to);
  // An object with all keys but the phase and the thread. Its times are nanoseconds.
  void copy_as_metadata(Buffer& to);

  void drop(RareKey key) { keys.rare_keys &= ~(1U << static_cast<unsigned>(key)); }
  void keep_phase();
  void keep_legacy_id();
  void keep_number(std::string_view property, const ThreadNumber& id);
  void put_first(std::string_view property, std::string_view text);

  void add_row(const Event& row, Window& window) {
    if (wants_args) keep_times(row.kind);
    if (keys.rare_keys != 0) keep_rare_keys(window);
    window.rows->add(row, {.stack = stack_, .name = keys.name, .attributes = attributes.view()});
  }

  const bool wants_args;
  EventFields keys;
  Buffer attributes;

 private:
  // Node writes "dur":0 and "tdur":0 on every event; on a B or an E they would clash with those of the whole slice.
  void keep_times(Kind kind) {
    if (keys.thread_time_ns) add_attribute(attributes, AttributeKind::kThreadTime).integer(*keys.thread_time_ns);
    const bool is_slice = kind == Kind::kComplete || kind == Kind::kBegin || kind == Kind::kEnd;
    if (keys.thread_duration_ns && (!is_slice || keys.phase.front() == 'X')) {
      add_attribute(attributes, AttributeKind::kThreadDuration).integer(*keys.thread_duration_ns);
    }
    if (keys.duration != nullptr && !is_slice) keep_key("dur", keys.duration);
  }

  void keep_key(std::string_view key, json::Tokens::Mark value);
  void keep_rare_keys(Window& window);
  void keep_bound_flow();
  void read_stack();

  Catalog& catalog_;
  FieldReader reader_;
  json::Tokens* in_ = nullptr;
  std::vector<FrameId> stack_;
  Buffer text_, args_;
};

}  // namespace traceconv::chrome_json
