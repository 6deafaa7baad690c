#include "converter/symbols/debuginfod.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "converter/base/errors.h"

namespace traceconv::symbols {
namespace {

template <typename Function>
Function* client_function(const char* name) {
  static void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr) throw MachineError("--debuginfod needs libdebuginfod.so.1 (Debian: libdebuginfod1)");
  return reinterpret_cast<Function*>(function);
}

}  // namespace

Debuginfod::Debuginfod(const std::vector<std::string>& urls) {
  for (const std::string& url : urls) urls_ += (urls_.empty() ? "" : " ") + url;
  if (!urls_.empty()) select_servers();  // Now, while no worker can be reading the environment.
}

// The environment is the library's only setting for this.
void Debuginfod::select_servers() const {
  const char* current = std::getenv("DEBUGINFOD_URLS");
  if (current == nullptr || urls_ != current) setenv("DEBUGINFOD_URLS", urls_.c_str(), 1);
}

std::string Debuginfod::failure() {
  const std::lock_guard lock(mutex_);
  return error_ == 0 ? "" : urls_ + ": " + std::generic_category().message(error_);
}

std::vector<std::string> Debuginfod::download(Artifact artifact, std::string_view build_id) {
  if (urls_.empty() || build_id.empty()) return {};
  const std::lock_guard lock(mutex_);
  if (timed_out_) return {};  // Each further try would take as long.
  select_servers();

  const auto find = client_function<int(void*, const char*, int, char**)>(
      artifact == Artifact::kExecutable ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");
  const std::unique_ptr<void, void (*)(void*)> client(client_function<void*()>("debuginfod_begin")(),
                                                      client_function<void(void*)>("debuginfod_end"));
  if (!client) throw MachineError("--debuginfod: cannot start the client");
  char* path = nullptr;
  const int descriptor = find(client.get(), build_id.data(), static_cast<int>(build_id.size()), &path);
  if (descriptor < 0) {
    errno = -descriptor;
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOSPC || errno == EDQUOT)
      throw errno_error(urls_, "download");
    if (descriptor != -ENOENT && error_ == 0) error_ = -descriptor;
    timed_out_ = descriptor == -ETIME || descriptor == -ETIMEDOUT;
    return {};
  }
  close(descriptor);
  const std::unique_ptr<char, void (*)(void*)> owned(path, std::free);
  return {path};
}

}  // namespace traceconv::symbols
