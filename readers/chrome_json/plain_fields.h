// Reads the keys of an ordinary event straight from its text, which takes half the time of indexing it first.
#pragma once

#include <array>
#include <vector>

#include "readers/chrome_json/event_fields.h"
#include "readers/common/json/plain_text.h"

namespace traceconv::chrome_json {

class PlainFieldReader {
 public:
  explicit PlainFieldReader(bool wants_args) : wants_args_(wants_args) {}

  // As FieldReader::read, for the object at `start`, and returns the place after it. Null if the event needs a repair,
  // or a usual key has an unusual value. Only the rare keys and the duration get marks.
  const char* read(const char* start, EventFields& event, Buffer& attributes);
  // What those marks point into. Its offsets count from the event's start.
  const uint32_t* index() const { return index_.data(); }

 private:
  const char* read_member(const char* at, EventFields& event, Buffer& attributes);
  const char* read_args(const char* at, Buffer& attributes);
  const char* read_other(const char* at, EventFields& event, Buffer& attributes);
  // Both return null if the index is full.
  json::Tokens::Mark add_scalar_to_index(const char* value, const char* end);
  json::Tokens::Mark add_container_to_index(const char* value, const char* end);

  const bool wants_args_;
  const char* start_ = nullptr;
  json::plain::RepeatedNumber last_pid_, last_tid_;
  std::array<uint32_t, 64> index_{};
  size_t indexed_ = 0;
  std::vector<uint32_t> scanned_;
  Buffer name_, category_, scratch_;
};

}  // namespace traceconv::chrome_json
