#include "app/capture/connection.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <charconv>

#include "converter/base/clock.h"
#include "converter/base/errors.h"

namespace traceconv::capture {
namespace {

constexpr int64_t kCancelCheckMs = 50;
constexpr size_t kReceiveSize = 16 << 10;

bool is_port(std::string_view text) {
  uint16_t port = 0;
  return std::from_chars(text.begin(), text.end(), port).ptr == text.end() && port != 0;
}

bool may_retry(int error) { return error == EAGAIN || error == EINTR; }

}  // namespace

Server find_server(const std::string& name) {
  const size_t colon = name.rfind(':');
  std::string host = name.substr(0, colon);
  const std::string port = colon == std::string::npos ? "" : name.substr(colon + 1);
  const bool has_brackets = host.starts_with('[') && host.ends_with(']');
  if (has_brackets) host = host.substr(1, host.size() - 2);
  if (host.empty() || !is_port(port) || (!has_brackets && host.find(':') != std::string::npos))
    throw UsageError(fmt::format("the server's address must be HOST:PORT, such as localhost:1234, not '{}'", name));

  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), port.c_str(), &wanted, &found); error != 0)
    throw MachineError(fmt::format("{}: cannot find the host: {}", name, ::gai_strerror(error)));
  return {name, {found, ::freeaddrinfo}};
}

Connection::Connection(const Server& server, Patience patience) : name_(server.name), patience_(std::move(patience)) {
  int error = 0;
  for (const addrinfo* address = server.addresses.get(); address != nullptr; address = address->ai_next) {
    error = connect_to(*address);
    if (error == 0) return;
  }
  errno = error;
  throw MachineError(errno_message(name_, "connect"));
}

int Connection::connect_to(const addrinfo& address) {
  const int descriptor = ::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return errno;
  socket_ = File(descriptor, name_);
  const int on = 1;  // Or else each request waits behind the acknowledgement before it.
  ::setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  restart_timer();
  if (::connect(descriptor, address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (!wait_for(POLLOUT)) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  return ::getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

void Connection::restart_timer() { deadline_ms_ = monotonic_ms() + patience_.timeout_ms; }

// Writing goes ahead of a cancellation, so that no connection is dropped, and no packet cut, without need.
bool Connection::wait_for(int16_t events) {
  for (int64_t left_ms = 0; (left_ms = deadline_ms_ - monotonic_ms()) > 0;) {
    pollfd watched{socket_.descriptor(), events, 0};
    const bool is_ready = ::poll(&watched, 1, static_cast<int>(std::min(left_ms, kCancelCheckMs))) > 0;
    if (is_ready && events == POLLOUT) return true;
    if (patience_.is_cancelled && patience_.is_cancelled()) throw Cancelled();
    if (is_ready) return true;
  }
  return false;
}

void Connection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(static_cast<size_t>(sent));
    } else if (!may_retry(errno)) {
      throw MachineError(errno_message(name_, "send"));
    } else if (!wait_for(POLLOUT)) {
      fail_timeout();
    }
  }
}

std::string_view Connection::receive() {
  received_.resize(kReceiveSize);
  while (wait_for(POLLIN)) {
    const ssize_t size = ::recv(socket_.descriptor(), received_.data(), received_.size(), 0);
    if (size > 0) return {received_.data(), static_cast<size_t>(size)};
    if (size == 0) throw MachineError(name_ + ": the server closed the connection");
    if (!may_retry(errno)) throw MachineError(errno_message(name_, "receive"));
  }
  fail_timeout();
}

void Connection::fail_timeout() const {
  throw MachineError(fmt::format("{}: timed out after {} ms without an answer; is it a GDB server, and free?", name_,
                                 patience_.timeout_ms));
}

}  // namespace traceconv::capture
