#include "readers/common/json/document_head.h"

#include <algorithm>
#include <array>

#include "converter/base/text/text.h"
#include "converter/base/text/text_source.h"
#include "readers/common/json/token_index.h"

namespace traceconv::json {

bool has_chrome_trace_key(const std::vector<std::string_view>& keys) {
  constexpr std::array<std::string_view, 4> kKeys = {"traceEvents", "systemTraceEvents", "stackFrames", "ph"};
  return std::ranges::find_first_of(keys, kKeys) != keys.end();
}

DocumentHead::DocumentHead(const Input& input)
    : is_full_(input.head().size() == Input::kHeadSize),
      text_(trim(text_head(input, storage_))),
      keys_(keys_of_object(text_)) {
  if (has_chrome_trace_key(keys_)) keys_.clear();
}

std::string_view DocumentHead::value(std::string_view key) const {
  const auto found = std::ranges::find(keys_, key);
  if (found == keys_.end()) return {};
  return trim(text_.substr(text_.find(':', found->data() + found->size() - text_.data()) + 1));
}

bool DocumentHead::has(std::string_view key, std::initializer_list<std::string_view> inner) const {
  const std::string_view text = value(key);
  const std::vector<std::string_view> keys = keys_of_object(text.starts_with('[') ? trim(text.substr(1)) : text);
  return std::ranges::find_first_of(keys, inner) != keys.end();
}

}  // namespace traceconv::json
