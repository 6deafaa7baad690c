// What unit tests share: bytes built in view, and one reader or writer run on its own.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/base/byte_cursor.h"
#include "converter/ir/reader.h"
#include "converter/ir/writer.h"

namespace traceconv::test {

class Bytes {
 public:
  explicit Bytes(ByteOrder order = ByteOrder::kLittle) : order_(order) {}

  Bytes& u8(uint8_t value) { return number(value); }
  Bytes& u16(uint16_t value) { return number(value); }
  Bytes& u32(uint32_t value) { return number(value); }
  Bytes& u64(uint64_t value) { return number(value); }
  Bytes& varint(uint64_t value);
  Bytes& raw(std::string_view bytes);
  Bytes& zeros(size_t count) { return raw(std::string(count, '\0')); }

  const std::string& str() const { return bytes_; }
  ByteCursor cursor(std::string_view file) const { return {bytes_, {file, 0}, order_}; }

 private:
  template <typename T>
  Bytes& number(T value) {
    if (order_ == ByteOrder::kBig) value = byte_swap(value);
    return raw({reinterpret_cast<const char*>(&value), sizeof(T)});
  }

  ByteOrder order_;
  std::string bytes_;
};

// The message of the InputError that `run` throws, or "no error".
std::string input_error_of(const std::function<void()>& run);

// The contents of a file below testdata/.
std::string testdata(std::string_view path);

// A trace in memory. Fill it with read() or add(), then look at it or write() it.
class Trace {
 public:
  explicit Trace(unsigned threads = 1) : pool(threads) {}

  // Throws std::logic_error if the reader breaks a watermark or emits a row without a type or a track.
  void read(const ReaderFormat& format, std::string bytes, std::string name = "input");
  void add(const Event& row, const EventData& data = {}) { chunk->add(row, data); }

  const std::vector<Event>& events();  // In time order.
  std::string write(const WriterFormat& format);

  uint64_t lost(std::string_view id) const;  // The count of that loss.
  std::string loss_counts() const;           // "a.b=1 c.d=2"

  FormatOptions options;
  bool wants_args = true;
  MemoryBudget budget;
  WorkerPool pool;
  Catalog catalog{budget};
  Losses losses;
  Workspace workspace{options, catalog, losses, pool, budget};
  std::shared_ptr<Chunk> chunk = Chunk::create();
};

}  // namespace traceconv::test
