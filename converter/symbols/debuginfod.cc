#include "converter/symbols/debuginfod.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <mutex>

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

// The environment is the library's only setting for this.
void set_servers(const std::vector<std::string>& urls) {
  std::string list;
  for (const std::string& url : urls) list += url + ' ';
  const char* current = std::getenv("DEBUGINFOD_URLS");
  if (current == nullptr || list != current) setenv("DEBUGINFOD_URLS", list.c_str(), 1);
}

}  // namespace

std::vector<std::string> download(const std::vector<std::string>& urls, Artifact artifact, std::string_view build_id) {
  if (urls.empty() || build_id.empty()) return {};
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  set_servers(urls);

  const auto find = client_function<int(void*, const char*, int, char**)>(
      artifact == Artifact::kExecutable ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");
  const std::unique_ptr<void, void (*)(void*)> client(client_function<void*()>("debuginfod_begin")(),
                                                      client_function<void(void*)>("debuginfod_end"));
  if (!client) return {};
  char* path = nullptr;
  const int descriptor = find(client.get(), build_id.data(), static_cast<int>(build_id.size()), &path);
  if (descriptor < 0) return {};
  close(descriptor);
  const std::unique_ptr<char, void (*)(void*)> owned(path, std::free);
  return {path};
}

}  // namespace traceconv::symbols
