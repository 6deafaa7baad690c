#pragma once

#include "converter/base/string_index.h"
#include "converter/base/text/recent_texts.h"
#include "writers/perfetto/packets.h"

namespace traceconv::perfetto_writer {

// The texts that a sequence has interned in one field of InternedData.
class TextTable {
 public:
  // New entries are appended to `interned`.
  TextTable(uint32_t field, Buffer& interned) : field_(field), interned_(interned) {}

  uint32_t iid(std::string_view text) {
    return recent_.find(text, 0, [&] { return add(text); });
  }

  void clear() {
    index_.clear();
    recent_.clear();
  }

 private:
  [[gnu::noinline]] uint32_t add(std::string_view text) {
    const StringIndex::Entry entry = index_.add(text);
    if (entry.is_new) write_interned_text(ProtoWriter(interned_), field_, entry.index + 1, text);
    return entry.index + 1;
  }

  uint32_t field_;
  Buffer& interned_;
  StringIndex index_;
  RecentTexts<11> recent_;
};

}  // namespace traceconv::perfetto_writer
