// The event that is being decoded: its keys, and the attributes and the stack that its row will have.
#pragma once

#include <optional>
#include <vector>

#include "converter/base/append_default.h"
#include "converter/ir/attributes.h"
#include "converter/ir/catalog.h"
#include "readers/chrome_json/event_fields.h"
#include "readers/chrome_json/plain_fields.h"
#include "readers/chrome_json/window.h"

namespace traceconv::chrome_json {

// A key that is not dropped is kept as a property, so that JSON output can give it back. Whatever reads a key's value
// moves the cursor of the tokens.
class PresentEvent {
 public:
  PresentEvent(Catalog& catalog, bool wants_args)
      : wants_args(wants_args), catalog_(catalog), reader_(wants_args), plain_reader_(wants_args) {}

  // Takes the object at the cursor.
  void read(json::Tokens& in) {
    in_ = &in;
    clear();
    reader_.read(in, keys, attributes);
  }
  // Takes the object at `start` if it is plain, and returns the place after it. args() and copy_as_metadata() will not
  // work for it.
  const char* read_plain(const char* start) {
    clear();
    const char* end = plain_reader_.read(start, keys, attributes);
    const bool has_marks = keys.rare_keys != 0 || (keys.duration != nullptr && keys.phase != "X");
    in_ = end != nullptr && has_marks ? &plain_tokens_.emplace(std::string_view(start, end), plain_reader_.index())
                                      : nullptr;
    return end;
  }
  // What had to be repaired since the last call.
  json::Repairs take_repairs() { return in_ != nullptr ? std::exchange(in_->repairs, {}) : json::Repairs(); }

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

  [[gnu::always_inline]] void add_row(const Event& row, Window& window) {
    if (wants_args) keep_times(row.kind);
    if (keys.rare_keys != 0) keep_rare_keys(window);
    if (stack_.empty() && keys.name.size() <= kMaxNameSize) [[likely]]
      return add_row_without_stack(row, *window.rows);
    window.rows->add(row, {.stack = stack_, .name = keys.name, .attributes = attributes.view()});
  }

  const bool wants_args;
  EventFields keys;
  Buffer attributes;

 private:
  void clear() {
    new (&keys) EventFields;
    attributes.clear();
    stack_.clear();
  }

  // Member by member: copying the row as a whole would wait for the stores that have just filled it.
  [[gnu::always_inline]] void add_row_without_stack(const Event& row, Chunk& rows) const {
    const size_t size = keys.name.size() + attributes.size();
    char* data = rows.allocate(size);
    store_bytes(store_bytes(data, keys.name), attributes.view());
    Event& added = append_default(rows.events);
    added.time_ns = row.time_ns;
    added.kind = row.kind;
    added.type = row.type;
    added.name_size = static_cast<uint16_t>(keys.name.size());
    added.value = row.value;
    added.cpu = row.cpu;
    added.data_size = static_cast<uint32_t>(size);
    added.track = row.track;
    added.flags = row.flags;
    added.data = data;
  }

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
  PlainFieldReader plain_reader_;
  std::optional<json::Tokens> plain_tokens_;
  json::Tokens* in_ = nullptr;
  std::vector<FrameId> stack_;
  Buffer text_, args_;
};

}  // namespace traceconv::chrome_json
