#pragma once

#include <optional>
#include <utility>

#include "converter/base/bytes.h"
#include "converter/base/input.h"
#include "converter/base/text.h"

namespace traceconv::chrome_json {

// The byte order of a text that starts with a UTF-16 byte-order mark, as PowerShell writes redirected output.
inline std::optional<ByteOrder> utf16_order(std::string_view head) {
  if (head.starts_with("\xff\xfe")) return ByteOrder::kLittle;
  return head.starts_with("\xfe\xff") ? std::optional(ByteOrder::kBig) : std::nullopt;
}

// Moves the whole characters at the front of `units` to `to`, as UTF-8.
inline void drain_utf16(Buffer& units, ByteOrder order, Buffer& to) {
  size_t size = units.size() & ~size_t{1};
  if (size > 2 && (load<uint16_t>(units.data() + size - 2, order) & 0xfc00) == 0xd800) size -= 2;
  for (size_t i = 0; i < size; i += 2) store(units.data() + i, load<uint16_t>(units.data() + i, order));
  append_utf8_from_utf16(to, units.view().substr(0, size));
  units.drop_front(size);
}

class Utf16Source final : public ByteSource {
 public:
  Utf16Source(Input& input, ByteOrder order) : input_(input), order_(order) {}

  size_t read(char* to, size_t size) override {
    if (at_ == text_.size()) {
      at_ = 0;
      text_.clear();
      input_.read(units_, Input::kHeadSize);
      drain_utf16(units_, order_, text_);
    }
    const std::string_view bytes = text_.view().substr(at_, size);
    store_bytes(to, bytes);
    at_ += bytes.size();
    return bytes.size();
  }

 private:
  Input& input_;
  const ByteOrder order_;
  Buffer units_;
  Buffer text_;
  size_t at_ = 0;
};

}  // namespace traceconv::chrome_json
