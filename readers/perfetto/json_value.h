#pragma once

#include <memory>
#include <string_view>

#include "converter/ir/value.h"

namespace traceconv::perfetto {

// For annotations that hold JSON text.
class JsonValues {
 public:
  JsonValues();
  ~JsonValues();

  // Writes the value that `text` spells. False, with nothing written, if it is not JSON or is too large or deep.
  bool write(std::string_view text, ValueWriter out, size_t depth);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace traceconv::perfetto
