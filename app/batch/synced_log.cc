#include "app/batch/synced_log.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <set>
#include <utility>

#include "converter/base/errors.h"

namespace traceconv::batch {
namespace {

// Each file's own sync waits for the disk once, and that of a file system for all that others have written there too.
// Folders are left alone: a name that a power cut takes back shows as a missing or an older output.
void put_on_disk(const std::vector<std::string>& paths) {
  constexpr size_t kManyFiles = 32;
  const bool are_many = paths.size() >= kManyFiles;
  std::set<dev_t> synced;
  for (const std::string& path : paths) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    if (are_many && !synced.insert(status.st_dev).second) continue;
    const std::optional<File> file = File::open_regular(path);
    if (!file && errno == ENOENT) continue;
    if (!file || ((are_many ? ::syncfs : ::fsync)(file->descriptor()) != 0 && errno != EINVAL))
      throw errno_error(path, "put it on disk");
  }
}

}  // namespace

void SyncedLog::append(std::string_view line, const std::vector<std::string>& paths) {
  const std::lock_guard lock(mutex_);
  lines_.append(line).push_back('\n');
  paths_.insert(paths_.end(), paths.begin(), paths.end());
  changed_.notify_one();
}

void SyncedLog::finish() {
  stop();
  if (failure_ != nullptr) std::rethrow_exception(failure_);
}

void SyncedLog::run() {
  // Syncing without a break slows the conversions. A killed run does the files of the last pause again.
  constexpr std::chrono::milliseconds kPause{250};
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return is_stopping_ || !lines_.empty(); });
    if (lines_.empty()) return;
    const std::string lines = std::exchange(lines_, {});
    const std::vector<std::string> paths = std::exchange(paths_, {});
    lock.unlock();
    try {
      put_on_disk(paths);
      file_.write(lines);
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    lock.lock();
    changed_.wait_for(lock, kPause, [this] { return is_stopping_; });
  }
}

void SyncedLog::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

}  // namespace traceconv::batch
