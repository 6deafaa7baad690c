#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace traceconv {

// Where a writer's bytes go. It buffers, and may be a pipe, so it never seeks. How the bytes are divided between
// calls has no effect on the result. For one thread at a time, and for workers only if it is an OutputFile.
class Output {
 public:
  virtual ~Output() = default;
  virtual void write(std::string_view bytes) = 0;
};

class StringOutput final : public Output {
 public:
  void write(std::string_view bytes) override { text.append(bytes); }
  std::string text;
};

}  // namespace traceconv
