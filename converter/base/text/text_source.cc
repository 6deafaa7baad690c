#include "converter/base/text/text_source.h"

#include <algorithm>
#include <optional>

#include "converter/base/text/text.h"

namespace traceconv {
namespace {

std::optional<ByteOrder> utf16_order(std::string_view head) {
  if (head.starts_with("\xff\xfe")) return ByteOrder::kLittle;
  return head.starts_with("\xfe\xff") ? std::optional(ByteOrder::kBig) : std::nullopt;
}

// Moves the whole characters at the front of `units` to `to`, as UTF-8.
void drain_utf16(Buffer& units, ByteOrder order, Buffer& to) {
  size_t size = units.size() & ~size_t{1};
  if (size > 2 && (load<uint16_t>(units.data() + size - 2, order) & 0xfc00) == 0xd800) size -= 2;
  for (size_t i = 0; i < size; i += 2) store(units.data() + i, load<uint16_t>(units.data() + i, order));
  append_utf8_from_utf16(to, units.view().substr(0, size));
  units.drop_front(size);
}

std::string_view head_as_utf8(const Input& input, Buffer& storage) {
  const std::optional<ByteOrder> order = utf16_order(input.head());
  if (!order) return input.head();
  Buffer units;
  units.append(input.head());
  storage.clear();
  drain_utf16(units, *order, storage);
  return storage.view();
}

// The last byte may be the first half of CR LF.
bool has_bare_returns(std::string_view head) {
  return head.find('\n') == head.npos && head.substr(0, head.size() - 1).find('\r') != head.npos;
}

class TextSource final : public ByteSource {
 public:
  TextSource(Input& input, BareReturns returns) : input_(input), order_(utf16_order(input.head())) {
    replaces_returns_ = returns == BareReturns::kEndLines && has_bare_returns(head_as_utf8(input, text_));
  }

  size_t read(char* to, size_t size) override {
    const size_t got = order_ ? read_utf16(*order_, to, size) : input_.read(to, size);
    if (replaces_returns_) std::replace(to, to + got, '\r', '\n');
    return got;
  }

 private:
  size_t read_utf16(ByteOrder order, char* to, size_t size) {
    if (ready_.empty()) {
      text_.clear();
      input_.read(units_, Input::kHeadSize);
      drain_utf16(units_, order, text_);
      ready_ = text_.view();
    }
    const size_t copied = ready_.copy(to, size);
    ready_.remove_prefix(copied);
    return copied;
  }

  Input& input_;
  const std::optional<ByteOrder> order_;
  bool replaces_returns_ = false;
  Buffer units_;
  Buffer text_;
  std::string_view ready_;
};

}  // namespace

std::unique_ptr<ByteSource> open_text(Input& input, BareReturns returns) {
  return std::make_unique<TextSource>(input, returns);
}

std::string_view text_head(const Input& input, Buffer& storage) {
  const std::string_view head = head_as_utf8(input, storage);
  if (!has_bare_returns(head)) return without_byte_order_mark(head);
  if (head.data() != storage.data()) {
    storage.clear();
    storage.append(head);
  }
  std::replace(storage.data(), storage.data() + storage.size(), '\r', '\n');
  return without_byte_order_mark(storage.view());
}

size_t append_from(ByteSource& source, Buffer& to, size_t size) {
  char* at = to.room(size);
  const size_t done = source.fill(at, size);
  to.advance_to(at + done);
  return done;
}

}  // namespace traceconv
