#include "app/capture/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/capture/gdb_client.h"
#include "converter/base/errors.h"

namespace traceconv::capture {
namespace {

constexpr uint64_t kAssumedPacketSize = 264;
constexpr uint64_t kFramingSize = 8;
constexpr uint64_t kMaxReadSize = 2048;
constexpr int64_t kRestoreTimeoutMs = 2000;  // For each step; a signal has to wait for them.
constexpr size_t kQuotedSize = 40;

bool has_data(const std::optional<std::string>& bytes) {
  return bytes && bytes->find_first_not_of('\0') != std::string::npos;
}

class Target {
 public:
  Target(const Server& server, const CaptureOptions& options)
      : options_(options), connection_(server, options.patience), client_(connection_) {}

  // The target may be halted in code that is not allowed to see the range. QEMU's physical mode gets past that.
  std::string read(const MemoryRange& range) {
    const uint64_t packet_size = client_.ask("qSupported").number_after("PacketSize=").value_or(kAssumedPacketSize);
    read_size_ = std::min((std::max(packet_size, 2 * kFramingSize) - kFramingSize) / 2, kMaxReadSize);
    bool is_physical = client_.ask("qqemu.PhyMemMode").text == "1";

    std::optional<std::string> bytes = read_from(range.address, range);
    if (!bytes && !is_physical && enter_physical_mode()) {
      is_physical = true;
      bytes = read_from(range.address, range);
    }
    if (is_physical && !has_data(bytes) && range.physical_address != range.address) {
      if (std::optional<std::string> other = read_from(range.physical_address, range)) bytes = std::move(other);
    }
    if (!bytes) throw InputError(connection_.name(), first_refusal_);
    return std::move(*bytes);
  }

  // Each step is tried whatever became of the one before.
  void restore() {
    connection_.set_patience({std::min(options_.patience.timeout_ms, kRestoreTimeoutMs)});
    attempt([&] {
      client_.catch_up();
      return true;
    });
    if (has_changed_mode_ && !attempt([&] { return client_.ask("Qqemu.PhyMemMode:0").is_ok(); }))
      options_.warn("the server may still be in physical memory mode");
    if ((client_.stop_on_connect() || options_.always_detach) && !attempt([&] { return detach(); }))
      options_.warn("the target may still be halted");
  }

 private:
  static bool attempt(const std::function<bool()>& step) {
    try {
      return step();
    } catch (const MachineError&) {
      return false;
    }
  }

  bool enter_physical_mode() {
    has_changed_mode_ = true;  // Also if the answer never comes.
    return has_changed_mode_ = client_.ask("Qqemu.PhyMemMode:1").is_ok();
  }

  // Once any client has used the multiprocess extension, QEMU wants to be told the process.
  bool detach() {
    if (client_.ask("D").is_ok()) return true;
    const uint64_t process = client_.stop_on_connect().value_or(Reply{}).number_after("thread:p").value_or(1);
    return client_.ask(fmt::format("D;{:x}", process)).is_ok();
  }

  std::optional<std::string> read_from(uint64_t address, const MemoryRange& range) {
    std::optional<std::string> bytes = read_bytes(address, range.size);
    if (bytes) *bytes += read_bytes(address + range.size, range.optional_size).value_or("");
    return bytes;
  }

  // A server may answer with fewer bytes than were asked for.
  std::optional<std::string> read_bytes(uint64_t address, uint64_t size) {
    std::string bytes;
    while (bytes.size() < size) {
      const uint64_t at = address + bytes.size();
      const uint64_t wanted = std::min(size - bytes.size(), read_size_);
      const Reply reply = client_.ask(fmt::format("m{:x},{:x}", at, wanted));
      const auto fault = [&] {
        return fmt::format("cannot read {} bytes at {:#x}: the server answers \"{}\"", wanted, at,
                           reply.text.substr(0, kQuotedSize));
      };
      if (reply.is_error() || reply.is_unsupported()) {
        if (first_refusal_.empty()) first_refusal_ = fault() + "; does the ELF fit the target?";
        return std::nullopt;
      }
      const std::optional<std::string> piece = reply.bytes();
      if (!piece || piece->size() > wanted)
        throw InputError(connection_.name(), fault() + ", which is not that memory");
      bytes += *piece;
    }
    return bytes;
  }

  const CaptureOptions& options_;
  Connection connection_;
  GdbClient client_;
  uint64_t read_size_ = 0;
  bool has_changed_mode_ = false;
  std::string first_refusal_;
};

}  // namespace

std::string read_target_memory(const Server& server, const MemoryRange& range, const CaptureOptions& options) {
  Target target(server, options);
  std::string bytes;
  try {
    bytes = target.read(range);
  } catch (const std::exception&) {
    target.restore();
    throw;
  }
  target.restore();
  return bytes;
}

}  // namespace traceconv::capture
