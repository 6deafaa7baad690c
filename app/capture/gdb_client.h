// Requests and answers of the GDB remote protocol.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "app/capture/connection.h"
#include "app/capture/gdb_packets.h"

namespace traceconv::capture {

// Throws what Connection throws, and MachineError if packets keep arriving garbled.
class GdbClient {
 public:
  explicit GdbClient(Connection& connection) : connection_(connection) {}

  Reply ask(std::string_view request);
  // Waits for the answer to a request that an exception cut off, which must not be taken for the next one's.
  void catch_up();

  // The report of a stop that came before the first answer: it was the connection that halted the target.
  const std::optional<Reply>& stop_on_connect() const { return stop_on_connect_; }

 private:
  Reply await_answer();
  Received next_item();

  Connection& connection_;
  PacketParser parser_;
  std::string_view unparsed_;
  std::string unanswered_;  // A whole frame.
  bool has_answered_ = false;
  std::optional<Reply> stop_on_connect_;
};

}  // namespace traceconv::capture
