#include "readers/common/json/document.h"

#include "readers/common/json/document_head.h"

namespace traceconv::json {

void read_members(TextStream& text, const std::function<void(const std::string&)>& read_member) {
  if (!text.take('{')) text.fail("expected an object");
  while (text.more('}')) read_member(text.key());
}

std::optional<TextFault> read_document(TextStream& text, const std::function<void(const std::string&)>& read_member) {
  try {
    text.skip_byte_order_mark();
    read_members(text, [&](const std::string& key) {
      if (!has_chrome_trace_key({key})) return read_member(key);
      throw InputError(text.place().file,
                       text.position().describe(key + " makes this a Chrome trace; read it with --from chrome-json"));
    });
    if (text.peek()) text.fail("more text follows the end of the document");
  } catch (const TextFault& fault) {
    return fault;
  }
  return std::nullopt;
}

}  // namespace traceconv::json
