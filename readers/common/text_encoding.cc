#include "readers/common/text_encoding.h"

#include <optional>

#include "converter/base/bytes.h"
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

class Utf16Source final : public ByteSource {
 public:
  Utf16Source(Input& input, ByteOrder order) : input_(input), order_(order) {}

  size_t read(char* to, size_t size) override {
    if (ready_.empty()) {
      text_.clear();
      input_.read(units_, Input::kHeadSize);
      drain_utf16(units_, order_, text_);
      ready_ = text_.view();
    }
    const size_t copied = ready_.copy(to, size);
    ready_.remove_prefix(copied);
    return copied;
  }

 private:
  Input& input_;
  const ByteOrder order_;
  Buffer units_;
  Buffer text_;
  std::string_view ready_;
};

}  // namespace

std::string_view text_head(const Input& input, Buffer& storage) {
  const std::optional<ByteOrder> order = utf16_order(input.head());
  if (!order) return without_byte_order_mark(input.head());
  Buffer units;
  units.append(input.head());
  storage.clear();
  drain_utf16(units, *order, storage);
  return without_byte_order_mark(storage.view());
}

void read_as_utf8(Input& input, TraceBuilder& trace, void (*read)(Input&, TraceBuilder&)) {
  const std::optional<ByteOrder> order = utf16_order(input.head());
  if (!order) return read(input, trace);
  read(*Input::from_source(input.name(), std::make_unique<Utf16Source>(input, *order), trace.options.temp_dir), trace);
}

}  // namespace traceconv
