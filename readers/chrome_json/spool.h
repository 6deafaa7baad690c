#pragma once

#include <string>

#include "converter/base/buffer.h"
#include "converter/base/errors.h"
#include "converter/base/os/file.h"

namespace traceconv::chrome_json {

// Records that wait for the end of the file: in memory while they are few, and then in a temporary file.
class Spool {
 public:
  struct Ticket {
    uint64_t offset;
    uint64_t size;
  };

  explicit Spool(std::string temp_dir) : temp_dir_(std::move(temp_dir)) {}

  Ticket add(std::string_view record) {
    if (memory_.size() >= kMaxMemory) {
      if (!file_.is_open()) file_ = File::temporary(temp_dir_);
      file_.write_at(file_size_, memory_.view());
      file_size_ += memory_.size();
      memory_.clear();
    }
    memory_.append(record);
    return {file_size_ + memory_.size() - record.size(), record.size()};
  }

  // Valid until the next call.
  std::string_view get(Ticket ticket) {
    if (ticket.offset >= file_size_) return memory_.view().substr(ticket.offset - file_size_, ticket.size);
    loaded_.clear();
    if (file_.read_at(ticket.offset, loaded_.extend(ticket.size), ticket.size) != ticket.size) {
      throw MachineError(file_.name() + ": a temporary file has shrunk");
    }
    return loaded_.view();
  }

 private:
  static constexpr size_t kMaxMemory = size_t{2} << 20;

  std::string temp_dir_;
  File file_;
  uint64_t file_size_ = 0;
  Buffer memory_;  // What follows the file.
  Buffer loaded_;
};

}  // namespace traceconv::chrome_json
