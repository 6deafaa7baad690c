#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "converter/base/os/file.h"

namespace traceconv::batch {

// Appends a line to a file once the files that it speaks of are on disk. Its own thread does the waiting, for all the
// lines that came during the last wait together.
class SyncedLog {
 public:
  explicit SyncedLog(File file) : file_(std::move(file)), thread_([this] { run(); }) {}
  SyncedLog(const SyncedLog&) = delete;
  SyncedLog& operator=(const SyncedLog&) = delete;
  ~SyncedLog() { stop(); }

  // Safe on any thread.
  void append(std::string_view line, const std::vector<std::string>& paths);
  // Waits for the last line. Throws MachineError if any was not written.
  void finish();

 private:
  void run();
  void stop();

  const File file_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string lines_;
  std::vector<std::string> paths_;
  bool is_stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace traceconv::batch
