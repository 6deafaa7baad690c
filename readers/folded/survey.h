// What only all the lines of a file tell: whether they have two counts, and which unit makes their counts whole.
#pragma once

#include <cstdint>
#include <string_view>

#include "converter/base/string_index.h"
#include "readers/folded/line.h"

namespace traceconv::folded {

struct Layout {
  bool has_two_counts = false;
  int64_t scale = 1;  // Each count is multiplied by it.
  std::string_view unit = "count";
};

class Survey {
 public:
  void add(const StackLine& line);
  Layout layout() const;

 private:
  struct Column {
    Count total = 0;
    size_t needed_unit = 0;

    void add(Count count);
  };

  Column first_;
  Column last_;
  bool may_have_two_counts_ = true;
  StringIndex first_stacks_;
};

}  // namespace traceconv::folded
