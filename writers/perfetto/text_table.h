#pragma once

#include <array>

#include "converter/base/string_index.h"
#include "writers/perfetto/packets.h"

namespace traceconv::perfetto_writer {

// The texts that a sequence has interned in one field of InternedData.
class TextTable {
 public:
  // New entries are appended to `interned`.
  TextTable(uint32_t field, Buffer& interned) : field_(field), interned_(interned) {}

  // Names and keys repeat, so a guess from a few of their bytes usually saves hashing them.
  uint32_t iid(std::string_view text) {
    if (text.size() < sizeof(uint32_t)) return add(text);
    const size_t last = text.size() - sizeof(uint32_t);
    const uint64_t ends = uint64_t{load<uint32_t>(text.data() + last / 2)} << 32 | load<uint32_t>(text.data() + last);
    uint32_t& guess = guesses_[(ends + text.size()) * 0x9e3779b97f4a7c15 >> (64 - kGuessBits)];
    if (guess == 0 || index_[guess - 1] != text) guess = add(text);
    return guess;
  }

  void clear() {
    index_.clear();
    guesses_.fill(0);
  }

 private:
  static constexpr int kGuessBits = 11;

  uint32_t add(std::string_view text) {
    const StringIndex::Entry entry = index_.add(text);
    if (entry.is_new) write_interned_text(ProtoWriter(interned_), field_, entry.index + 1, text);
    return entry.index + 1;
  }

  uint32_t field_;
  Buffer& interned_;
  StringIndex index_;
  std::array<uint32_t, size_t{1} << kGuessBits> guesses_{};
};

}  // namespace traceconv::perfetto_writer
