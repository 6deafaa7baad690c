#pragma once

#include "converter/base/input.h"

namespace traceconv {

// The bytes of a seekable input from its start. The input keeps its position.
class SecondReading final : public ByteSource {
 public:
  explicit SecondReading(const Input& input) : input_(input) {}

  size_t read(char* to, size_t size) override {
    const size_t got = input_.read_at(offset_, to, size);
    offset_ += got;
    return got;
  }

 private:
  const Input& input_;
  uint64_t offset_ = 0;
};

}  // namespace traceconv
