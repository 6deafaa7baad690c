// The ways a conversion fails. Each maps to one exit code.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace traceconv {

struct Place {
  std::string_view file;
  uint64_t offset = 0;
};

// This input cannot be converted, and a retry will not help. Exit code 1.
class InputError : public std::runtime_error {
 public:
  InputError(Place place, std::string_view cause);            // "FILE: byte N: CAUSE"
  InputError(std::string_view file, std::string_view cause);  // "FILE: CAUSE"; text formats start CAUSE with the line.

  const std::string& cause() const { return cause_; }
  uint64_t offset() const { return offset_; }

 private:
  std::string cause_;
  uint64_t offset_ = 0;
};

// The options make no sense. Exit code 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// I/O, disk space or memory failed; a retry may help. Exit code 4.
class MachineError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The caller asked to stop.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

// "FILE: cannot ACTION: " and the text of errno.
std::string errno_message(std::string_view file, std::string_view action);

}  // namespace traceconv
