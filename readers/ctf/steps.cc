#include "readers/ctf/steps.h"

#include <algorithm>
#include <cstring>

#include "converter/base/text/text.h"
#include "readers/common/wide_text.h"

namespace traceconv::ctf {
namespace {

void put_counted(Buffer& out, uint64_t count, std::string_view bytes) {
  out.advance_to(store_bytes(store(out.room(sizeof(uint32_t) + bytes.size()), static_cast<uint32_t>(count)), bytes));
}

// The size of the text before its zero unit, or of all whole units.
size_t text_size(const Step& step, std::string_view bytes) {
  return step.width == 1 ? until_nul(bytes).size() : wide_text_size(bytes, step.width);
}

void put_wide_text(const Step& step, std::string_view text, Buffer& out) {
  Buffer utf8;
  using Order = traceconv::ByteOrder;
  append_wide_text(utf8, text, step.width, step.is_big_endian ? Order::kBig : Order::kLittle);
  put_counted(out, utf8.size(), utf8.view());
}

void put_text(const Step& step, std::string_view text, Buffer& out) {
  if (step.width != 1) return put_wide_text(step, text, out);
  std::string repaired;
  text = as_utf8(text, repaired);
  put_counted(out, text.size(), text);
}

const Label* label_of(const Step& step, uint64_t value) {
  const auto found = std::ranges::find_if(step.labels, [&](const Label& label) { return label.range.holds(value); });
  return found == step.labels.end() ? nullptr : &*found;
}

}  // namespace

// The result is in the high bits.
inline uint64_t StepRunner::read_bits(const Step& step) const {
  const char* at = here();
  const unsigned skipped = bit % 8;
  const auto first = load<uint64_t>(at);
  const uint64_t ninth = static_cast<uint8_t>(at[8]);
  uint64_t high = step.is_big_endian ? __builtin_bswap64(first) << skipped | ninth >> (8 - skipped)
                                     : (first >> skipped | ninth << 1 << (63 - skipped)) << (64 - step.size);
  if (step.is_reversed) [[unlikely]] {
    uint64_t reversed = 0;
    for (uint64_t i = 0; i < step.size; ++i, high <<= 1) reversed = reversed >> 1 | (high & uint64_t{1} << 63);
    return reversed;
  }
  return high;
}

inline void StepRunner::keep(const Step& step, uint64_t value, uint64_t bits, Buffer& out) {
  slots[step.slot] = value;
  if (step.slot == slot_of(Role::kTime)) {
    // A short timestamp is the clock's low bits, which may have wrapped once.
    const uint64_t mask = bits >= 64 ? UINT64_MAX : (uint64_t{1} << bits) - 1;
    clock += (value - clock) & mask;
  }
  char* at = out.room(sizeof(value));
  store(at, step.is_bool ? uint64_t{value != 0} : value);
  out.advance_to(at + step.width);
}

bool StepRunner::read_leb128(const Step& step, Buffer& out) {
  uint64_t value = 0;
  for (unsigned bits = 0; bits < 64;) {
    if (bits_left() < 8) return fail(nullptr);
    const auto byte = static_cast<uint8_t>(*here());
    value |= uint64_t{byte & 0x7fU} << bits;
    bits += 7;
    bit += 8;
    if (byte >= 0x80) continue;
    if (step.is_signed && byte >= 0x40 && bits < 64) value |= UINT64_MAX << bits;
    keep(step, value, bits, out);
    return true;
  }
  return fail("an integer has more than 64 bits");
}

bool StepRunner::read_string(const Step& step, Buffer& out) {
  const std::string_view rest(here(), bits_left() / 8);
  const size_t size = text_size(step, rest);
  if (size + step.width > rest.size()) return fail(nullptr);
  put_text(step, rest.substr(0, size), out);
  bit += (size + step.width) * 8;
  return true;
}

bool StepRunner::read_sized(const Step& step, Buffer& out) {
  const uint64_t count = length_of(step);
  const uint64_t size = count * (step.op == Step::kBlock ? step.width : 1);
  if (count > bits_left() || size > bits_left() / 8) return fail(nullptr);
  const std::string_view bytes(here(), size);
  if (step.op == Step::kText) {
    put_text(step, bytes.substr(0, text_size(step, bytes)), out);
  } else {
    put_counted(out, count, bytes);
  }
  bit += size * 8;
  return true;
}

bool StepRunner::read_array(const Step& step, Buffer& out) {
  const uint64_t count = length_of(step);
  if (count > bits_left()) return fail(nullptr);
  if (step.width != 0) out.put(static_cast<uint32_t>(count));
  const size_t start = out.size();
  for (uint64_t done = 0; done < count; ++done) {
    const uint64_t before = bit;
    if (!run(step.body, out)) return false;
    if (bit == before) return fail("an array has items of no bits");
    if (out.size() - start > kMaxEventSize) return fail("an event is larger than 8 MiB");
  }
  return true;
}

bool StepRunner::read_option(const Step& step, Buffer& out) {
  const uint64_t selector = slots[step.slot];
  bool is_chosen = false;
  for (const Step& option : step.body) {
    const bool fits = !is_chosen && label_of(option, selector) != nullptr;
    if (option.width != 0) out.put(uint32_t{fits});
    if (fits && !run(option.body, out)) return false;
    is_chosen |= fits;
  }
  return is_chosen || step.size == 0 || fail("a variant has no option for its tag");
}

bool StepRunner::run(const Steps& steps, Buffer& out) {
  for (const Step& step : steps) {
    switch (step.op) {
      case Step::kAlign:
        bit = (bit + step.size - 1) & ~(step.size - 1);
        if (bit > end_bit_) return fail(nullptr);
        break;
      case Step::kCopy:
        if (step.size * 8 > bits_left()) return fail(nullptr);
        out.append({here(), step.size});
        bit += step.size * 8;
        break;
      case Step::kInteger: {
        if (step.size > bits_left()) return fail(nullptr);
        const uint64_t high = read_bits(step);
        const uint64_t shift = 64 - step.size;
        keep(step, step.is_signed ? static_cast<uint64_t>(static_cast<int64_t>(high) >> shift) : high >> shift,
             step.size, out);
        bit += step.size;
        break;
      }
      case Step::kLeb128:
        if (!read_leb128(step, out)) return false;
        break;
      case Step::kLabel: {
        const Label* label = label_of(step, slots[step.slot]);
        const std::string_view name = label != nullptr ? std::string_view(label->name) : "";
        put_counted(out, name.size(), name);
        break;
      }
      case Step::kString:
        if (!read_string(step, out)) return false;
        break;
      case Step::kText:
      case Step::kBlob:
      case Step::kBlock:
        if (!read_sized(step, out)) return false;
        break;
      case Step::kArray:
        if (!read_array(step, out)) return false;
        break;
      case Step::kSelect:
      case Step::kOption:
        if (!read_option(step, out)) return false;
        break;
    }
  }
  return true;
}

}  // namespace traceconv::ctf
