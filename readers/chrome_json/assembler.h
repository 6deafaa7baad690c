// Puts decoded windows and the file's other keys into the trace, on the ordered thread.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "readers/chrome_json/late_rows.h"
#include "readers/chrome_json/places.h"
#include "readers/chrome_json/window.h"
#include "readers/common/stacks/v8_events.h"

namespace traceconv::chrome_json {

class Assembler {
 public:
  Assembler(TraceBuilder& trace, std::string_view file);

  void start_document() { base_ns_ = 0; }
  void add(Window& window);
  void add_frame(std::string_view id, const Value& frame) { late_rows_.add_frame(id, frame); }
  // A key of the file that holds no events; without a value if that was too large.
  void add_file_key(std::string_view key, const std::optional<Value>& value, Place place);
  void add_fault(const json::TextFault& fault, uint64_t count = 1);
  bool has_fault() const { return !first_fault_.empty(); }
  // Events were read by other means than add().
  void note_events() { has_events_ = true; }

  // Throws InputError if there was a fault and no event.
  void finish();

 private:
  void add_notices(std::string_view notices);
  void add_metadata(ValueReader& notice);
  void add_profile(ValueReader& notice);
  void read_clock(std::string_view key, const Value& value);

  TraceBuilder& trace_;
  const std::string_view file_;
  Places places_;
  LateRows late_rows_;
  V8Events profiles_;

  std::vector<TrackId> tracks_;  // Of the present window.
  int64_t base_ns_ = 0;          // What our writer took from the times of the present document.
  uint64_t rows_ = 0;            // Not counting derived ones.
  Buffer metadata_events_;
  Buffer file_keys_;
  bool has_events_ = false;
  bool is_clang_ = false;
  uint32_t first_process_ = trace_.catalog.process_limit();
  std::string first_fault_;
};

}  // namespace traceconv::chrome_json
