#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "app/plugin/plugin.h"
#include "converter/base/buffer.h"
#include "converter/base/os/file.h"

namespace traceconv::plugin {

// One run of a plugin, in a process of its own, joined to us by pipes. A crash, a stall or a failing exit throws
// PluginError about `subject`. Destroying it kills the process.
class Child {
 public:
  Child(const Plugin& plugin, const char* action, std::string subject);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Waits until the plugin has taken some of `to_send`, which is shortened, or has given bytes, which are appended to
  // `received`. Returns false once it has ended with success, and all its bytes are in.
  bool exchange(std::string_view& to_send, Buffer& received);
  // The plugin then reads the end of its input.
  void close_input() { input_ = File(); }

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  void read_messages();
  void await_exit();

  Plugin plugin_;
  std::string subject_;
  pid_t pid_ = -1;
  File input_;
  File input_reader_;  // Held open, so that writing to a plugin that has gone raises no SIGPIPE.
  File output_;
  File messages_;
  std::vector<std::string> last_lines_;  // Of its standard error.
  std::string open_line_;
};

// In the child, for a shared library: calls its entry point with `input` and `output` behind the host's functions.
int run_library(const char* path, const char* action, int input, int output);

}  // namespace traceconv::plugin
