#include "fuzz/targets.h"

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

bool is_trace_dat(std::string_view bytes) { return bytes.starts_with("\x17\x08\x44tracing"); }

void convert_trace_dat(std::string_view bytes, size_t variant) {
  if (is_trace_dat(bytes)) convert_trace("ftrace", bytes, variant);
}

void convert_ftrace_text(std::string_view bytes, size_t variant) {
  if (!is_trace_dat(bytes)) convert_trace("ftrace", bytes, variant);
}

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

}  // namespace

std::span<const Target> all_targets() {
  const size_t conversions = conversion_variants();
  static const std::vector<Target> targets{
      {"perf", [](std::string_view b, size_t v) { convert_trace("perf", b, v); }, conversions},
      {"chrome-json", [](std::string_view b, size_t v) { convert_trace("chrome-json", b, v); }, conversions},
      {"perfetto", [](std::string_view b, size_t v) { convert_trace("perfetto", b, v); }, conversions},
      {"ftrace-dat", convert_trace_dat, conversions},
      {"ftrace-text", convert_ftrace_text, conversions},
      {"pw-kernel", [](std::string_view b, size_t v) { convert_trace("pw-kernel", b, v); }, conversions},
      {"nettrace", [](std::string_view b, size_t v) { convert_trace("nettrace", b, v); }, conversions},
      {"pprof", [](std::string_view b, size_t v) { convert_trace("pprof", b, v); }, conversions},
      {"folded", [](std::string_view b, size_t v) { convert_trace("folded", b, v); }, conversions},
      {"ir", [](std::string_view b, size_t v) { convert_trace("ir", b, v); }, conversions},
      {"wrappers", unwrap_input},
      {"token-format", format_token, 2},
      {"token-section", read_token_section},
      {"firmware", read_firmware},
      {"gdb-replies", read_gdb_replies, 2},
      {"perf-map", read_perf_map},
      {"jitdump", read_jitdump},
      {"kallsyms", read_kallsyms, 2},
      {"elf", read_elf, 4},
      {"unwind-rules", follow_unwind_rules},
  };
  return targets;
}

void require(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(std::string(what));
}

}  // namespace traceconv::fuzz
