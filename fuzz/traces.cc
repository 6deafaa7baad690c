#include "fuzz/traces.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "app/formats/builtin.h"
#include "app/pipeline/convert.h"
#include "converter/base/compression.h"
#include "converter/base/text/text.h"
#include "converter/base/unpack/wrappers.h"
#include "converter/symbols/binaries.h"
#include "fuzz/scratch_file.h"

namespace traceconv::fuzz {
namespace {

enum class Mode : uint8_t {
  kPlain,
  kStreamed,  // The input cannot seek, and its format is detected.
  kSelected,  // A window of time, moved to zero.
  kMerged,    // With itself.
  kReadBack,  // What was written must not look damaged to its own reader.
  kAsIr,      // The same with the IR for any writer: its reader checks every rule that readers must keep.
};
constexpr size_t kModeCount = static_cast<size_t>(Mode::kAsIr) + 1;

const FormatList& formats() {
  static const FormatList list = builtin_formats();
  return list;
}

// Recorded paths are looked up under --symfs, and only for reading. There is no debuginfod server.
Request request_for(std::string_view format, const std::string& path) {
  Request request{.inputs = {path}, .from = std::string(format), .threads = 1, .memory = uint64_t{256} << 20};
  request.allow_empty = true;
  request.options.symbols = {.symfs = TRACECONV_TESTDATA "/perf/symfs",
                             .kallsyms = TRACECONV_TESTDATA "/perf/kallsyms"};
  return request;
}

// Only bad input and the memory budget may stop a conversion.
Report checked_convert(const Request& request) {
  static symbols::Binaries binaries(request.options.symbols);
  Report report = convert(request, formats(), &binaries);
  const auto says = [&report](std::string_view words) { return report.error.find(words) != std::string::npos; };
  require(!says(request.inputs.front() + ": internal error"), report.error);
  require(report.exit_code != ExitCode::kUsage, report.error);
  require(report.exit_code != ExitCode::kMachine || says("--memory"), report.error);
  require(is_utf8(to_json(report)), "the report is not UTF-8");
  return report;
}

// The .NET runtime's events are copied as they are, so a malformed one is reported again.
bool is_inherited(const Loss& loss, const Report& first) {
  return loss.id == "nettrace.bad_bookkeeping" &&
         std::any_of(first.losses.begin(), first.losses.end(), [&](const Loss& other) { return other.id == loss.id; });
}

void read_back(const std::string& format, const std::string& path, const Report& first) {
  const auto& readers = formats().readers;
  if (std::none_of(readers.begin(), readers.end(), [&](const ReaderFormat& r) { return r.name == format; })) return;
  const Report report = checked_convert(request_for(format, path));
  const bool has_new_damage = std::any_of(report.losses.begin(), report.losses.end(), [&](const Loss& loss) {
    return loss.severity == Severity::kDamage && !is_inherited(loss, first);
  });
  require(!report.failed() && !has_new_damage, "our own output does not read back: " + to_json(report));
}

// A CTF trace is several files. The bytes are its metadata, and then each stream after "<stream>".
std::string ctf_as_tar(std::string_view bytes) {
  constexpr std::string_view kSeparator = "<stream>";
  constexpr size_t kBlock = 512;
  constexpr size_t kChecksumAt = 148;
  constexpr int kMaxFiles = 8;
  std::string tar;
  for (int number = 0; number < kMaxFiles && !bytes.empty(); ++number) {
    const std::string_view file = bytes.substr(0, bytes.find(kSeparator));
    bytes.remove_prefix(std::min(bytes.size(), file.size() + kSeparator.size()));
    std::string header = number == 0 ? "metadata" : fmt::format("stream{}", number);
    header.resize(100);
    header += fmt::format("{0:07o} {0:07o} {0:07o} {1:011o} {0:011o} {2:8}0", 0, file.size(), "");
    header.resize(257);
    header += "ustar  ";
    header.resize(kBlock);
    header.replace(kChecksumAt, 7, fmt::format("{:06o}{}", std::accumulate(header.begin(), header.end(), 0), '\0'));
    tar.append(header).append(file).append((kBlock - file.size() % kBlock) % kBlock, '\0');
  }
  return tar.append(2 * kBlock, '\0');
}

using Flags = decltype(FormatOptions::flags);

void convert_trace(std::string_view format, const Flags& flags, std::string_view bytes, size_t variant) {
  if (is_wrapped(bytes)) return;  // Wrappers have their own target.
  std::string tar;
  if (format == "ctf") bytes = tar = ctf_as_tar(bytes);
  static const ScratchFile input("input");
  static const ScratchFile output("output");
  const auto mode = static_cast<Mode>(variant / formats().writers.size());

  Buffer packed;
  if (mode == Mode::kStreamed) compress(Codec::kZstd, 1, bytes, packed);
  Request request = request_for(format, input.fill(mode == Mode::kStreamed ? packed.view() : bytes));
  request.options.flags = flags;
  const bool reads_back = mode == Mode::kReadBack || mode == Mode::kAsIr;
  request.to = mode == Mode::kAsIr ? "ir" : formats().writers[variant % formats().writers.size()].name;
  request.outputs = {reads_back ? output.path() : "/dev/null"};
  if (mode == Mode::kStreamed) request.from.clear();
  if (mode == Mode::kMerged) request.inputs.push_back(input.path());
  if (mode == Mode::kSelected) {
    request.selection.start = Moment{1'000};
    request.selection.end = Moment{1'000'000'000};
    request.rebase = true;
    if (bytes.size() % 2 != 0) {
      request.selection.min_duration_ns = 2'000;
      request.selection.excluded = {"^a"};
      request.name_by = "name";
      request.redact = true;
    }
  }
  const Report report = checked_convert(request);
  if (reads_back && !report.failed() && report.outputs.front().bytes != 0) read_back(request.to, output.path(), report);
}

// Whole, in a window, for one process, or both.
void copy_trace(std::string_view format, std::string_view bytes, size_t variant) {
  static const ScratchFile input("copied");
  Request request = request_for(format, input.fill(bytes));
  request.options.symbols = {.enabled = false};
  request.to = format;
  request.outputs = {"/dev/null"};
  if ((variant & 1) != 0) request.selection = {.start = Moment{1'000}, .end = Moment{1'000'000}};
  if ((variant & 2) != 0) request.selection.pids = {1, 10, 100};
  checked_convert(request);
}

Flags flags_among(const std::vector<std::string>& words, const ReaderFormat& reader) {
  Flags flags;
  for (const FormatFlag& flag : reader.flags) {
    const std::string start = "--" + flag.name + "=";
    for (const std::string& word : words) {
      if (word.starts_with(start)) flags[flag.name] = word.substr(start.size());
      if (word + "=" == start) flags[flag.name] = "";
    }
  }
  return flags;
}

}  // namespace

std::vector<Target> reader_targets(const std::vector<std::string>& words) {
  std::vector<Target> targets;
  for (const ReaderFormat& reader : formats().readers) {
    const auto run = [&reader, flags = flags_among(words, reader)](std::string_view bytes, size_t variant) {
      convert_trace(reader.name, flags, bytes, variant);
      if (reader.copy && !is_wrapped(bytes)) copy_trace(reader.name, bytes, variant);
    };
    targets.push_back({reader.name, run, formats().writers.size() * kModeCount});
  }
  return targets;
}

}  // namespace traceconv::fuzz
