#include "app/capture/gdb_client.h"

#include "converter/base/errors.h"

namespace traceconv::capture {

Reply GdbClient::ask(std::string_view request) {
  unanswered_ = frame_packet(request);
  connection_.restart_timer();
  connection_.send(unanswered_);
  return await_answer();
}

void GdbClient::catch_up() {
  if (unanswered_.empty()) return;
  connection_.restart_timer();
  await_answer();
}

Reply GdbClient::await_answer() {
  constexpr int kMaxRetries = 5;
  for (int retries = 0; retries <= kMaxRetries;) {
    Received item = next_item();
    if (item.kind != Received::Kind::kPacket) {
      connection_.send(item.kind == Received::Kind::kResend ? unanswered_ : "-");
      ++retries;
      continue;
    }
    connection_.send("+");
    Reply reply{std::move(item.payload)};
    if (reply.is_stop()) {
      if (!has_answered_) stop_on_connect_ = std::move(reply);
    } else if (!reply.is_console_output()) {
      has_answered_ = true;
      unanswered_.clear();
      return reply;
    }
  }
  throw MachineError(connection_.name() + ": packets keep arriving garbled; is it a GDB server?");
}

Received GdbClient::next_item() {
  for (;;) {
    if (std::optional<Received> item = parser_.next(unparsed_)) return std::move(*item);
    unparsed_ = connection_.receive();
  }
}

}  // namespace traceconv::capture
