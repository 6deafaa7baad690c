#pragma once

#include <optional>

#include "converter/base/input.h"
#include "readers/ir/wire.h"

namespace traceconv::ir_reader {

struct StreamRecord {
  uint64_t field;         // Of the Record message.
  std::string_view body;  // Valid until the next record is read.
  Place place;

  Wire wire() const { return {body, place}; }
};

// Cuts a stream into records.
class RecordStream {
 public:
  // Reads the header. Throws InputError unless it is one of a version that we know.
  RecordStream(Input& input, bool is_from_plugin);

  // Throws InputError if the bytes end, as a stream is not read past its `end` record.
  StreamRecord next();
  // Whether any byte follows the last record that was read.
  bool has_more() { return fill(1); }
  // An error here, which quotes the next bytes if they are text.
  InputError error(std::string_view cause) const { return error_at(place(), buffer_.view().substr(used_), cause); }
  Place place() const { return input_.place(input_.position() - (buffer_.size() - used_)); }

 private:
  InputError error_at(Place place, std::string_view bytes, std::string_view cause) const;
  bool fill(size_t bytes);

  Input& input_;
  bool is_from_plugin_;
  Buffer buffer_;
  size_t used_ = 0;
};

bool starts_like_stream(std::string_view head);

}  // namespace traceconv::ir_reader
