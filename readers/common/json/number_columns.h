// Arrays of numbers, or of lists of numbers, that wait in a temporary file until the rest of their document has come.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/ir/workspace.h"
#include "readers/common/json/text_stream.h"

namespace traceconv::json {

// A handle. A row is an item of the array.
struct NumberColumn {
  uint64_t rows = 0;
  uint64_t non_numbers = 0;  // Strings, objects, and lists inside lists. They read as null.
  size_t first_block = 0;
  size_t block_limit = 0;
};

// Holds any number of columns, of any size.
class NumberColumns {
 public:
  explicit NumberColumns(const Workspace& workspace)
      : workspace_(workspace), charge_(workspace.budget, "lists of numbers"), blocks_(workspace.options.temp_dir) {}

  // Parses the array at `text` on workers. Null is an empty array. If it throws TextFault, `column` has the whole rows
  // before the fault.
  void read(TextStream& text, NumberColumn& column);

 private:
  friend class ColumnCursor;

  Workspace workspace_;
  MemoryCharge charge_;
  BlockStore blocks_;
  std::vector<uint64_t> first_rows_;  // By block.
};

// Reads a column's rows in order. Any thread may have one, while no column is being read.
// False and true are 0 and 1. Null, a row of the other shape and the rows past the end give NaN, kNoInteger or no list.
class ColumnCursor {
 public:
  static constexpr int64_t kNoInteger = kInt64Min;

  // How a cell starts: a varint with this in its lowest two bits.
  enum Tag : uint8_t {
    kInteger,  // The rest is its zigzag form.
    kDouble,   // Eight bytes follow.
    kNull,
    kList,  // Four bytes follow, and then that many bytes of cells.
  };

  // Finding `row` takes a pass over one block, of up to 64 K rows.
  ColumnCursor(const NumberColumns& columns, const NumberColumn& column, uint64_t row = 0);

  double number() { return has_cell() ? take_number(at_) : std::numeric_limits<double>::quiet_NaN(); }
  // A fraction gives kNoInteger.
  int64_t integer() { return has_cell() ? take_integer(at_) : kNoInteger; }
  // The cells of a row that is a list, valid until the next call. Equal lists have equal bytes.
  std::string_view list();

  // For the cells of list():  for (const char* at = cells.data(); at != cells.data() + cells.size();) take_number(at);
  static double take_number(const char*& at) {
    const uint64_t cell = load_trusted_varint(at);
    return (cell & 3) == kInteger ? static_cast<double>(unzigzag(cell >> 2)) : take_rest(cell, at);
  }
  static int64_t take_integer(const char*& at) {
    const uint64_t cell = load_trusted_varint(at);
    if ((cell & 3) == kInteger) return unzigzag(cell >> 2);
    const double real = take_rest(cell, at);
    return std::fabs(real) < 0x1p63 && real == std::trunc(real) ? static_cast<int64_t>(real) : kNoInteger;
  }

 private:
  static double take_rest(uint64_t cell, const char*& at) {
    if (cell == kDouble) return load<double>(std::exchange(at, at + sizeof(double)));
    if (cell == kList) at += sizeof(uint32_t) + load<uint32_t>(at);
    return std::numeric_limits<double>::quiet_NaN();
  }
  bool has_cell() { return at_ != end_ || load_block(); }
  bool load_block();

  const NumberColumns* columns_;
  size_t next_block_;
  size_t block_limit_;
  Buffer scratch_;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
};

}  // namespace traceconv::json
