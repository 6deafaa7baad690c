#include "fuzz/targets.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "app/capture/gdb_packets.h"
#include "converter/base/input.h"
#include "converter/base/text/text.h"
#include "converter/symbols/elf/elf_file.h"
#include "fuzz/symbol_files.h"
#include "fuzz/traces.h"
#include "readers/pw_kernel/firmware.h"

namespace traceconv::fuzz {
namespace {

void unwrap_input(std::string_view bytes, size_t /*variant*/) try {
  Buffer plain;
  const std::unique_ptr<Input> input = Input::from_bytes("input", std::string(bytes));
  input->read(plain, uint64_t{1} << 20);
  require(plain.view().starts_with(input->head()), "the head is not what read() gives");
} catch (const InputError&) {
  // Refusing is allowed.
}

// The bytes are a format, a NUL, and the packed arguments.
void format_token(std::string_view bytes, size_t variant) {
  const std::string_view format = until_nul(bytes);
  const std::string_view arguments = bytes.substr(std::min(format.size() + 1, bytes.size()));
  require(is_utf8(pw_kernel::format_message(format, arguments, variant == 0 ? 4 : 8).text), "a name is not UTF-8");
}

// An entry's token follows its magic number, so each word may be one.
void read_token_section(std::string_view bytes, size_t /*variant*/) {
  pw_kernel::Tokens tokens;
  tokens.add_section(bytes);
  for (size_t at = 0; at + 4 <= bytes.size(); at += 4) tokens.format(load<uint32_t>(&bytes[at]), bytes.substr(0, 8), 4);
}

void read_firmware(std::string_view bytes, size_t /*variant*/) try {
  const pw_kernel::Firmware firmware = pw_kernel::read_firmware(symbols::memory_file("firmware.elf", bytes));
  for (const pw_kernel::Firmware::Thread& thread : firmware.threads)
    require(is_utf8(thread.name), "a name is not UTF-8");
} catch (const InputError&) {
  // Refusing is allowed.
}

// All that a client can learn from a server's bytes when they arrive `step` at a time.
std::string digest_of_replies(std::string_view stream, size_t step) {
  capture::PacketParser parser;
  std::string digest;
  for (size_t at = 0; at < stream.size(); at += step) {
    std::string_view piece = stream.substr(at, step);
    while (const std::optional<capture::Received> item = parser.next(piece)) {
      const capture::Reply reply{item->payload};
      digest += static_cast<char>(item->kind) + reply.bytes().value_or(reply.text);
      digest += std::to_string(reply.number_after("PacketSize=").value_or(0));
      for (const bool is : {reply.is_error(), reply.is_stop(), reply.is_console_output()}) digest += is ? 'y' : 'n';
    }
  }
  return digest;
}

void read_gdb_replies(std::string_view bytes, size_t variant) {
  // Few mutations keep a checksum right, so one variant supplies it.
  const std::string stream = variant == 0 ? std::string(bytes) : capture::frame_packet(bytes);
  require(digest_of_replies(stream, 3) == digest_of_replies(stream, stream.size()),
          "replies depend on how they arrive");
}

// Each has its first inputs in testdata/fuzz/NAME.
std::vector<Target> other_targets() {
  return {
      {"wrappers", unwrap_input},
      {"token-format", format_token, 2},
      {"token-section", read_token_section},
      {"firmware", read_firmware},
      {"gdb-replies", read_gdb_replies, 2},
      {"perf-map", read_perf_map},
      {"jitdump", read_jitdump},
      {"kallsyms", read_kallsyms, 2},
      {"elf", read_elf, 4},
      {"go-functions", read_go_functions},
      {"assembly", read_assembly},
      {"r2rmap", read_r2rmap},
      {"unwind-rules", follow_unwind_rules},
  };
}

}  // namespace

std::optional<Target> choose_target(const std::vector<std::string>& words) {
  std::vector<Target> targets = reader_targets(words);
  for (Target& target : other_targets()) targets.push_back(std::move(target));
  for (const Target& target : targets) {
    if (std::find(words.begin(), words.end(), "--target=" + target.name) != words.end()) return target;
  }
  for (const Target& target : targets) fmt::print("{}\n", target.name);
  return std::nullopt;
}

void require(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(std::string(what));
}

}  // namespace traceconv::fuzz
