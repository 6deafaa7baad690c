// Decodes the events of one window: straight from the text while most are plain, then with simdjson's index as far as
// that goes, and one by one from there.
#pragma once

#include <vector>

#include "readers/chrome_json/event_decoder.h"

namespace traceconv::chrome_json {

// For one thread at a time.
class WindowDecoder {
 public:
  WindowDecoder(TraceBuilder& trace, std::string_view file, ListKind list) : list_(list), events_(trace, file, list) {}

  void decode(Window& window);

 private:
  // These return where they stopped.
  size_t decode_plain(Window& window);
  size_t decode_indexed(Window& window, size_t at);
  size_t decode_carefully(Window& window, size_t at);
  // Where to go on; nothing if the event is not whole yet.
  std::optional<size_t> decode_one(Window& window, size_t at);

  const ListKind list_;
  EventDecoder events_;
  json::FastIndex fast_index_;
  std::vector<uint32_t> careful_index_;
};

}  // namespace traceconv::chrome_json
