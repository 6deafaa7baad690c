// Sorts what a row carries into the parts of a JSON event.
#pragma once

#include <optional>
#include <string_view>

#include "converter/ir/attributes.h"
#include "writers/common/json_text.h"

namespace traceconv::chrome_json_writer {

class RowAttributes {
 public:
  // With `has_new_id`, the source's own id is kept under another key.
  void reset(bool has_new_id) {
    args.clear();
    keys.clear();
    thread_time_ns.reset();
    thread_duration_ns.reset();
    pid.reset();
    tid.reset();
    phase.reset();
    has_id = has_scope = false;
    has_new_id_ = has_new_id;
  }

  // Takes packed attributes, with kSourcePadding behind them.
  void add(std::string_view padded);
  void add_arg(std::string_view key, const Value& value, WideIntegers wide = WideIntegers::kQuoted);

  Buffer args;  // The members of `args`, each followed by a comma.
  Buffer keys;  // The further members of the event, each after a comma.
  std::optional<int64_t> thread_time_ns, thread_duration_ns;

  // What a JSON input said, and the IR could not.
  std::optional<std::string_view> phase;
  std::optional<int32_t> pid, tid;
  bool has_id = false;
  bool has_scope = false;

 private:
  void add_correlation(AttributeKind kind, const Value& value);
  void add_property(std::string_view name, ValueReader& padded, size_t size);

  bool has_new_id_ = false;
};

}  // namespace traceconv::chrome_json_writer
