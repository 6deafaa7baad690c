#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "converter/base/buffer.h"
#include "converter/base/os/audience.h"
#include "converter/base/os/disk_reserve.h"
#include "converter/base/os/file.h"
#include "converter/base/output.h"

namespace traceconv {

// An output that takes its name only when commit() is called, so that a failure or a signal leaves an existing file
// as it was. Standard output ("-"), another open descriptor, a pipe or a device is written directly.
class OutputFile final : public Output {
 public:
  // `audience` is for a new file; one that is replaced keeps its permissions. A part of a split has the path that was
  // split as its `series`.
  explicit OutputFile(const std::string& path, const Audience& audience = {}, std::string_view series = "");
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() override;

  void write(std::string_view bytes) override;
  uint64_t size() const { return size_; }

  // Writes what is buffered and gives the descriptor back. Whatever can go wrong with the disk goes wrong by now.
  void close();
  void commit();

 private:
  void create_temporary(unsigned mode);
  void adopt(int descriptor, std::string_view action);
  std::string temporary_name() const;

  std::string path_;
  uint64_t series_;        // A hash, which temporary names start with.
  std::string target_;     // With symbolic links followed; empty when written directly.
  std::string temporary_;  // Empty while the file has no name at all.
  File file_;
  DiskReserve reserve_;
  Buffer pending_;  // What follows the last multiple of the size of a write.
  uint64_t size_ = 0;
};

// Throws MachineError if an existing file's mode forbids writing it. That also holds for root.
void refuse_read_only(const std::string& path);

// Deletes the temporary files that a killed process left of these outputs or series. Nobody may be writing them.
void remove_left_temporaries(std::span<const std::string> paths);

// Deletes the temporary files of all outputs, and lets no output be committed afterwards. For a process that is about
// to die of a signal; not for a signal handler.
void abandon_outputs();

}  // namespace traceconv
