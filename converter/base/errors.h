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

// What went wrong, as the report's `error_id`. Scripts go by the text, so it never changes.
namespace error_id {
constexpr std::string_view kInvalid = "input.invalid";
constexpr std::string_view kCannotOpen = "input.cannot_open";
constexpr std::string_view kNotAFile = "input.not_a_file";
constexpr std::string_view kEmpty = "input.empty";
constexpr std::string_view kUnknownFormat = "input.unknown_format";
constexpr std::string_view kForeignFormat = "input.foreign_format";
constexpr std::string_view kStrict = "strict.loss";
constexpr std::string_view kNoEvents = "output.no_events";
constexpr std::string_view kOutputIsInput = "output.is_input";
constexpr std::string_view kReadOnly = "output.read_only";
constexpr std::string_view kPluginFailed = "plugin.failed";
constexpr std::string_view kUsage = "usage";
constexpr std::string_view kIo = "machine.io";
constexpr std::string_view kDiskFull = "machine.disk_full";
constexpr std::string_view kMemory = "machine.memory";
constexpr std::string_view kCancelled = "cancelled";
constexpr std::string_view kInternal = "internal";
}  // namespace error_id

class Error : public std::runtime_error {
 public:
  Error(const std::string& message, std::string_view id) : std::runtime_error(message), id_(id) {}
  std::string_view id() const { return id_; }

 private:
  std::string_view id_;
};

// This input cannot be converted, and a retry will not help. Exit code 1.
class InputError : public Error {
 public:
  // "FILE: byte N: CAUSE"
  InputError(Place place, std::string_view cause, std::string_view id = error_id::kInvalid);
  // "FILE: CAUSE"; text formats start CAUSE with the line.
  InputError(std::string_view file, std::string_view cause, std::string_view id = error_id::kInvalid);

  const std::string& cause() const { return cause_; }
  uint64_t offset() const { return offset_; }

 private:
  std::string cause_;
  uint64_t offset_ = 0;
};

// The options make no sense. Exit code 2.
class UsageError : public Error {
 public:
  explicit UsageError(const std::string& message, std::string_view id = error_id::kUsage) : Error(message, id) {}
};

// I/O, disk space or memory failed; a retry may help. Exit code 4.
class MachineError : public Error {
 public:
  explicit MachineError(const std::string& message, std::string_view id = error_id::kIo) : Error(message, id) {}
};

// The caller asked to stop.
class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled", error_id::kCancelled) {}
};

// "FILE: cannot ACTION: " and the text of errno.
std::string errno_message(std::string_view file, std::string_view action);
// With that message, and the id that errno calls for.
MachineError errno_error(std::string_view file, std::string_view action);

}  // namespace traceconv
