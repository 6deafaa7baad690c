// What a plugin that is a shared library sees. All of it runs in the plugin's own process.

#include <dlfcn.h>
#include <stdio_ext.h>

#include <cstdio>

#include "app/plugin/child.h"
#include "include/traceconv/plugin.h"

namespace traceconv::plugin {
namespace {

struct LibraryHost : tc_host {
  FILE* input;
  FILE* output;
};

int64_t host_read(tc_host* host, void* to, size_t size) {
  FILE* input = static_cast<LibraryHost*>(host)->input;
  const size_t got = std::fread(to, 1, size, input);
  return std::ferror(input) != 0 ? -1 : static_cast<int64_t>(got);
}

int host_emit(tc_host* host, const void* bytes, size_t size) {
  return std::fwrite(bytes, 1, size, static_cast<LibraryHost*>(host)->output) == size ? 0 : 1;
}

}  // namespace

int run_library(const char* path, const char* action, int input, int output) {
  ::__fpurge(stdout);  // What the parent had not yet printed.
  void* library = ::dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? ::dlsym(library, "traceconv_plugin_v1") : nullptr;
  if (entry == nullptr) {
    ::dprintf(fileno(stderr), "%s",
              library == nullptr ? ::dlerror() : "it has no traceconv_plugin_v1, so it is for another version");
    return 1;
  }
  LibraryHost host{{sizeof(tc_host), host_read, host_emit}, ::fdopen(input, "r"), ::fdopen(output, "w")};
  if (host.input == nullptr || host.output == nullptr) return 1;
  // An exception must not unwind into our copy of the parent's stack.
  const int result = [&]() noexcept {
    return reinterpret_cast<decltype(&traceconv_plugin_v1)>(entry)(&host, action);
  }();
  static_cast<void>(std::fflush(stdout));
  if (std::fflush(host.output) != 0) return 1;
  return result > 0 && result < 256 ? result : static_cast<int>(result != 0);
}

}  // namespace traceconv::plugin
