#include "app/plugin/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "app/pipeline/report.h"
#include "converter/base/clock.h"
#include "converter/base/text/text.h"

namespace traceconv::plugin {
namespace {

constexpr size_t kPipeStep = 64 << 10;
constexpr int kStreamDescriptor = 3;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw errno_error("a plugin's pipe", "create");
    reader = File(ends[0], "a plugin's pipe");
    writer = File(ends[1], "a plugin's pipe");
  }
  File reader;
  File writer;
};

class Deadline {
 public:
  explicit Deadline(int64_t after_ns) : end_ns_(saturating_add(monotonic_ns(), after_ns)) {}
  int milliseconds_left() const {
    return static_cast<int>(std::clamp<int64_t>((end_ns_ - monotonic_ns()) / 1'000'000, 0, INT32_MAX));
  }

 private:
  int64_t end_ns_;
};

[[noreturn]] void become_plugin(const Plugin& plugin, const char* action, const Pipe& input, const Pipe& output,
                                const Pipe& messages) {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_DFL));
  // What a library prints must not get into its stream.
  ::dup2(input.reader.descriptor(), STDIN_FILENO);
  ::dup2((plugin.is_library() ? messages : output).writer.descriptor(), STDOUT_FILENO);
  ::dup2(messages.writer.descriptor(), STDERR_FILENO);
  if (plugin.is_library()) {
    ::dup2(output.writer.descriptor(), kStreamDescriptor);
    ::closefrom(kStreamDescriptor + 1);
    ::_exit(run_library(plugin.path.c_str(), action, STDIN_FILENO, kStreamDescriptor));
  }
  ::execl(plugin.path.c_str(), plugin.path.c_str(), action, nullptr);
  const char* advice = "";
  if (errno == ENOEXEC) advice = "; a script needs a first line such as #!/usr/bin/env python3";
  if (errno == ENOENT) advice = "; check the program in its #! line, and that its lines do not end in CR";
  ::dprintf(STDERR_FILENO, "cannot run it: %m%s", advice);
  ::_exit(127);
}

// Appends what one read gives, and closes the file at its end.
size_t read_some(File& file, Buffer& to) {
  char* at = to.room(kPipeStep);
  const ssize_t got = ::read(file.descriptor(), at, kPipeStep);
  if (got < 0 && errno != EINTR) throw errno_error(file.name(), "read");
  if (got == 0) file = File();
  to.advance_to(at + std::max<ssize_t>(got, 0));
  return std::max<ssize_t>(got, 0);
}

}  // namespace

Child::Child(const Plugin& plugin, const char* action, std::string subject)
    : plugin_(plugin), subject_(std::move(subject)) {
  Pipe input;
  Pipe output;
  Pipe messages;
  pid_ = ::fork();
  if (pid_ < 0) throw errno_error(plugin.title(), "start");
  if (pid_ == 0) become_plugin(plugin, action, input, output, messages);
  ::setpgid(pid_, pid_);
  ::fcntl(input.writer.descriptor(), F_SETFL, O_NONBLOCK);
  input_ = std::move(input.writer);
  input_reader_ = std::move(input.reader);
  output_ = std::move(output.reader);
  messages_ = std::move(messages.reader);
}

Child::~Child() {
  if (pid_ < 0) return;
  ::kill(-pid_, SIGKILL);
  while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool Child::exchange(std::string_view& to_send, Buffer& received) {
  const Deadline deadline(plugin_.timeout_ns);
  while (output_.is_open()) {
    std::array<pollfd, 3> files{{{output_.descriptor(), POLLIN, 0},
                                 {messages_.descriptor(), POLLIN, 0},
                                 {to_send.empty() ? -1 : input_.descriptor(), POLLOUT, 0}}};
    const int left_ms = deadline.milliseconds_left();
    if (::poll(files.data(), files.size(), left_ms) < 0 && errno != EINTR) throw errno_error(plugin_.title(), "wait");
    if (files[1].revents != 0) read_messages();
    const size_t got = files[0].revents != 0 ? read_some(output_, received) : 0;
    const ssize_t sent = files[2].revents != 0 ? ::write(input_.descriptor(), to_send.data(), to_send.size()) : 0;
    if (sent > 0) to_send.remove_prefix(sent);
    if (got != 0 || sent > 0) return true;
    if (left_ms == 0)
      fail(fmt::format("it stalled for {:g} s; see --plugin-timeout", static_cast<double>(plugin_.timeout_ns) / 1e9));
  }
  if (pid_ >= 0) await_exit();
  return false;
}

void Child::read_messages() {
  constexpr size_t kLinesKept = 40;
  constexpr size_t kLongestLine = 600;
  Buffer text;
  read_some(messages_, text);
  if (!messages_.is_open()) text.push('\n');
  for (const char c : text.view()) {
    if (c != '\n') {
      if (open_line_.size() < kLongestLine) open_line_ += c;
      continue;
    }
    std::string line = std::exchange(open_line_, {});
    if (trim(line).empty()) continue;
    if (plugin_.echo != nullptr) plugin_.echo("| " + line);
    if (last_lines_.size() == kLinesKept) last_lines_.erase(last_lines_.begin());
    last_lines_.push_back(std::move(line));
  }
}

void Child::await_exit() {
  close_input();
  const Deadline deadline(plugin_.timeout_ns);
  int status = 0;
  for (bool ended = false;;) {
    ended = ended || ::waitpid(pid_, &status, WNOHANG) != 0;
    if (ended) pid_ = -1;
    pollfd messages{messages_.descriptor(), POLLIN, 0};
    const bool has_messages = ::poll(&messages, 1, ended ? 0 : 1) > 0;
    if (has_messages) read_messages();
    if (ended && !has_messages) break;
    if (deadline.milliseconds_left() == 0) fail("it closed its output and then stalled; see --plugin-timeout");
  }
  if (WIFSIGNALED(status))
    fail(fmt::format("it crashed with signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status))));
  if (WEXITSTATUS(status) != 0) fail(fmt::format("it failed with exit code {}", WEXITSTATUS(status)));
}

void Child::fail(std::string_view cause) const {
  std::vector<std::string> lines = last_lines_;
  if (!trim(open_line_).empty()) lines.push_back(open_line_);
  const std::string message = lines.empty() ? std::string(cause) : fmt::format("{}: {}", cause, trim(lines.back()));
  if (lines.size() == 1 || plugin_.echo != nullptr) lines.clear();
  throw PluginError(subject_, message, std::move(lines));
}

}  // namespace traceconv::plugin
