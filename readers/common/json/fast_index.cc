// Only simdjson's first stage is used. Its On-Demand front end does not check what it skips, and stops at the NaNs,
// lone backslashes and loose commas that real traces have.
#include <simdjson.h>

#include <algorithm>

#include "readers/common/json/token_index.h"

namespace traceconv::json {

static_assert(kTextPadding >= simdjson::SIMDJSON_PADDING);

struct FastIndex::Parser {
  simdjson::dom::parser dom;
};

FastIndex::FastIndex() : parser_(std::make_unique<Parser>()) {}
FastIndex::~FastIndex() = default;

const uint32_t* FastIndex::build(std::string_view text) {
  constexpr size_t kLeastCapacity = size_t{320} << 10;
  simdjson::dom::parser& dom = parser_->dom;
  if (dom.capacity() < text.size() && dom.allocate(std::max(text.size(), kLeastCapacity)) != simdjson::SUCCESS) {
    throw std::bad_alloc();
  }
  if (text.empty()) return nullptr;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  if (dom.implementation->stage1(bytes, text.size(), simdjson::stage1_mode::regular) != simdjson::SUCCESS)
    return nullptr;
  uint32_t* index = dom.implementation->structural_indexes.get();
  index[dom.implementation->n_structural_indexes] = static_cast<uint32_t>(text.size());
  return index;
}

}  // namespace traceconv::json
