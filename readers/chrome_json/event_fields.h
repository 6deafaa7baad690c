// Reads the keys of one event, in whatever order they come.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "readers/common/json/tokens.h"

namespace traceconv::chrome_json {

// A pid or a tid. One that is missing is 0, and a quoted number is a number.
struct ThreadNumber {
  int64_t number = 0;
  std::optional<std::string_view> label;
  bool is_given = false;

  void write(Buffer& to) const { label ? ValueWriter(to).string(*label) : ValueWriter(to).integer(number); }
};

// The keys that most events lack. They are noted on the way, and read by who needs them.
enum class RareKey : uint8_t {
  kId,
  kId2,
  kScope,
  kInstantScope,
  kBindPoint,
  kBindId,
  kFlowIn,
  kFlowOut,
  kFrame,
  kStack,
  kWeight,
  kCpu,
  kComm,
  kColor
};
constexpr std::array<std::string_view, 14> kRareKeyNames = {
    "id", "id2", "scope", "s", "bp", "bind_id", "flow_in", "flow_out", "sf", "stack", "weight", "cpu", "comm", "cname"};

// The number of rare keys if it is none of them.
inline size_t rare_key_index(std::string_view key) {
  const auto is_key = [key](std::string_view name) {
    return name.size() == key.size() && name.front() == key.front() && name == key;
  };
  return std::ranges::find_if(kRareKeyNames, is_key) - kRareKeyNames.begin();
}

struct EventFields {
  json::Tokens::Mark start = nullptr;
  std::string_view phase, name, category;
  ThreadNumber pid, tid;
  std::optional<int64_t> time_ns, duration_ns, thread_time_ns, thread_duration_ns;
  json::Tokens::Mark duration = nullptr;
  json::Tokens::Mark args = nullptr;
  bool is_empty = false;

  uint32_t rare_keys = 0;                                           // A bit for each that is there.
  std::array<json::Tokens::Mark, kRareKeyNames.size()> rare_marks;  // Only those are set.

  bool has(RareKey key) const { return (rare_keys >> static_cast<unsigned>(key) & 1) != 0; }
  json::Tokens::Mark mark(RareKey key) const { return rare_marks[static_cast<size_t>(key)]; }
};

class FieldReader {
 public:
  explicit FieldReader(bool wants_args) : wants_args_(wants_args) {}

  // If args are wanted, `attributes` gets them, and the keys that we do not know. The result's text is valid until
  // the next call.
  void read(json::Tokens& in, EventFields& event, Buffer& attributes);

  // The value at the cursor as a time.
  std::optional<int64_t> read_time(json::Tokens& in);

 private:
  void read_member(json::Tokens& in, EventFields& event, Buffer& attributes);
  void read_thread_number(json::Tokens& in, ThreadNumber& id, Buffer& scratch);
  void read_args(json::Tokens& in, Buffer& attributes);
  void read_other(std::string_view key, json::Tokens& in, EventFields& event, Buffer& attributes);

  const bool wants_args_;
  Buffer key_, phase_, name_, category_, pid_, tid_, time_;
};

// Starts the attribute that keeps a JSON key. Write one value to `to`.
void add_json_property(Buffer& to, std::string_view key);

}  // namespace traceconv::chrome_json
