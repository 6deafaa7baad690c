#pragma once

#include <string_view>
#include <vector>

#include "converter/base/proto/wire_reader.h"
#include "readers/otlp/encodings/json_to_wire.h"
#include "readers/otlp/spans/record.h"

namespace traceconv::otlp {

// Each thread needs its own.
class SpanDecoder {
 public:
  SpanDecoder(Losses& losses, bool wants_args)
      : losses_(losses), json_(losses), values_(losses), wants_args_(wants_args) {}

  // Appends the span's record, and one for each of its links. What it cannot use is a loss.
  void decode(const Piece& piece, uint32_t resource, uint32_t scope, Buffer& records);
  // Adds the losses that it has only counted.
  void flush_losses();

 private:
  struct Dropped {
    uint64_t attributes = 0, events = 0, links = 0;
  };

  void add_span(std::string_view span, SpanRecord record, Place place, Buffer& records);
  void add_detail(const WireField& field);
  bool mend_times(SpanRecord& record, Place place);
  void add_event(std::string_view event, int64_t start_ns, Buffer& records);
  void add_links(const SpanRecord& from);
  void add_link_arg(const Message& link);

  Losses& losses_;
  JsonToWire json_;
  Values values_;
  const bool wants_args_;
  Dropped dropped_;
  std::vector<std::string_view> events_;
  std::vector<std::string_view> links_;
  std::vector<SpanRecord> link_records_;
  Buffer attributes_;
};

}  // namespace traceconv::otlp
