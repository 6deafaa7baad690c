// A TCP connection on which every wait ends.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "converter/base/os/file.h"

struct addrinfo;

namespace traceconv::capture {

struct Server {
  std::string name;  // As the user gave it.
  std::shared_ptr<addrinfo> addresses;
};

// "HOST:PORT" or "[IPV6]:PORT". Neither part has a default. Throws UsageError or MachineError.
Server find_server(const std::string& name);

struct Patience {
  int64_t timeout_ms = 0;                // For the connection, and for each answer.
  std::function<bool()> is_cancelled{};  // Optional; asked several times a second.
};

// Failures and timeouts throw MachineError; a cancelled wait throws Cancelled.
class Connection {
 public:
  Connection(const Server& server, Patience patience);

  const std::string& name() const { return name_; }
  void set_patience(Patience patience) { patience_ = std::move(patience); }

  // All that is sent and received until the next call shares one timeout.
  void restart_timer();
  void send(std::string_view bytes);
  // At least one byte, valid until the next call.
  std::string_view receive();

 private:
  // Returns 0 or an errno.
  int connect_to(const addrinfo& address);
  // Returns false after the timeout.
  bool wait_for(int16_t events);
  [[noreturn]] void fail_timeout() const;

  std::string name_;
  Patience patience_;
  File socket_;
  int64_t deadline_ms_ = 0;
  std::string received_;
};

}  // namespace traceconv::capture
