// Writes objects and the columns of tables. Each value ends with a comma, which a closing bracket replaces.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string_view>

#include "converter/base/output.h"
#include "converter/base/text/text.h"
#include "writers/common/json_text.h"
#include "writers/firefox/spool.h"

namespace traceconv::firefox_writer {

constexpr uint32_t kNoIndex = UINT32_MAX;

inline char* store_index(char* to, uint32_t index) {
  return index == kNoIndex ? store_bytes(to, "null") : store_unsigned(to, index);
}

inline char* store_signed(char* to, int64_t value) {
  return store_unsigned(value < 0 ? store(to, '-') : to, magnitude(value));
}

// Exact: "12", or "12.000034".
inline char* store_milliseconds(char* to, int64_t time_ns) {
  constexpr uint64_t kMillion = 1'000'000;
  const uint64_t size = magnitude(time_ns);
  to = store_unsigned(time_ns < 0 ? store(to, '-') : to, size / kMillion);
  if (size % kMillion == 0) return to;
  char* end = store_unsigned(to, kMillion + size % kMillion);
  *to = '.';
  while (end[-1] == '0') --end;
  return end;
}

class JsonOut {
 public:
  JsonOut(Output& output, const Spool& spool) : output_(output), spool_(spool) {}

  // Text that is JSON already.
  void raw(std::string_view json) {
    flush_if_full();
    text_.append(json);
  }
  void close(char bracket) {
    close_list(text_, bracket);
    text_.push(',');
  }
  void text(std::string_view key, std::string_view value) {
    flush_if_full();
    append_key(text_, key);
    append_json_string(text_, value);
    text_.push(',');
  }
  // Numbers and booleans.
  template <typename T>
  void plain(std::string_view key, T value) {
    raw(fmt::format("\"{}\":{},", key, value));
  }
  void milliseconds(std::string_view key, int64_t time_ns) {
    append_key(text_, key);
    item([time_ns](char* to) { return store_milliseconds(to, time_ns); });
  }

  // `store_item(char*)` stores a number or a word, and returns its end.
  template <typename Store>
  void item(Store store_item) {
    flush_if_full();
    text_.advance_to(store(store_item(text_.room(2 * kMaxNumberSize)), ','));
  }
  template <typename Record, typename Store>
  void column(std::string_view key, const Spool::List& list, Store store_cell) {
    open_column(key);
    spool_.for_each<Record>(list,
                            [&](const Record& record) { item([&](char* to) { return store_cell(to, record); }); });
    close(']');
  }
  // The list's items end with commas.
  void text_column(std::string_view key, const Spool::List& list) {
    open_column(key);
    spool_.for_each_block(list, [this](std::string_view block) {
      if (!block.empty()) raw(block);
    });
    close(']');
  }
  void constant_column(std::string_view key, uint64_t length, std::string_view word) {
    open_column(key);
    for (uint64_t i = 0; i < length; ++i) item([word](char* to) { return store_bytes(to, word); });
    close(']');
  }
  void close_table(uint64_t length) {
    plain("length", length);
    close('}');
  }

  // Closes the document, and returns its size.
  uint64_t finish() {
    close_list(text_, '}');
    text_.push('\n');
    output_.write(text_.view());
    return written_ + text_.size();
  }

 private:
  void open_column(std::string_view key) {
    append_key(text_, key);
    text_.push('[');
  }
  // Only before more text, because a closing bracket looks at the last byte.
  void flush_if_full() {
    if (text_.size() < size_t{256} << 10) return;
    output_.write(text_.view());
    written_ += text_.size();
    text_.clear();
  }

  Output& output_;
  const Spool& spool_;
  Buffer text_;
  uint64_t written_ = 0;
};

}  // namespace traceconv::firefox_writer
