#include "readers/otlp/format.h"

#include "converter/base/text/text.h"
#include "converter/base/text/text_source.h"
#include "readers/otlp/encodings/sniff.h"
#include "readers/otlp/encodings/walk.h"

namespace traceconv::otlp {
namespace {

// For an input that only --from calls OTLP.
Encoding likely_encoding(const Input& input) {
  Buffer storage;
  const std::string_view text = trim(text_head(input, storage));
  if (text.starts_with('{') || text.starts_with('[')) return Encoding::kJson;
  return input.head().starts_with('\0') ? Encoding::kFrames : Encoding::kWire;
}

void read_otlp(Input& input, TraceBuilder& trace) {
  Requests requests(input, trace);
  switch (encoding_of(input).value_or(likely_encoding(input))) {
    case Encoding::kJson:
      walk_json(input, requests);
      break;
    case Encoding::kWire:
      walk_wire(input, requests);
      break;
    case Encoding::kFrames:
      walk_frames(input, requests);
      break;
  }
  requests.finish();
}

}  // namespace

ReaderFormat reader_format() {
  return {
      .name = "otlp",
      .aliases = {"otlp-json"},
      .summary = "OpenTelemetry spans and profiles, as JSON or protobuf",
      .sniff = [](const Input& input, const FormatOptions&) { return encoding_of(input) ? Match::kSure : Match::kNo; },
      .read = read_otlp,
  };
}

}  // namespace traceconv::otlp
