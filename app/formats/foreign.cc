// The formats that users bring and traceconv does not read. A format that gets a reader loses its row.
#include "app/formats/foreign.h"

#include <fmt/format.h>

#include "app/formats/foreign_head.h"

namespace traceconv {
namespace {

using namespace std::string_view_literals;
using Head = const ForeignHead&;

// The first buffer's header, and then that of the record which describes the log.
bool is_etl(Head h) {
  constexpr size_t kRecord = 0x48;
  if (h.bytes.size() < kRecord + 8) return false;
  const auto buffer_size = load<uint32_t>(h.bytes.data());
  const std::string_view type = h.bytes.substr(kRecord + 2, 2);
  return buffer_size != 0 && buffer_size % 1024 == 0 && (type == "\x01\xc0" || type == "\x02\xc0") &&
         load<uint16_t>(h.bytes.data() + kRecord + 6) == 0;
}

// A plane, whose name comes first or after its id.
bool is_xplane(Head h) {
  const std::string_view start = h.bytes.substr(0, 28);
  return h.starts("\n") && start.find('\x12') != start.npos &&
         (start.find("/host:") != start.npos || start.find("/device:") != start.npos);
}

struct ForeignFormat {
  std::string_view name;
  std::string_view advice;
  Match beats;  // It is believed where the built-in readers match no better than this.
  bool (*fits)(Head);
};

constexpr ForeignFormat kForeignFormats[] = {
    {"a V8 heap snapshot", "Chrome DevTools opens it", Match::kSure,
     [](Head h) { return h.key("snapshot") && h.has("\"node_fields\""); }},
    {"a stackprof profile", "`stackprof --stackcollapse` turns one with raw samples into folded stacks", Match::kSure,
     [](Head h) { return h.key("mode") && h.key("gc_samples"); }},
    {"a timeline recording of Safari", "Safari's Web Inspector and speedscope open it", Match::kSure,
     [](Head h) { return h.key("recording") && h.has("\"instrumentTypes\""); }},

    {"an ETW trace (.etl)", "PerfView opens it, and saves its stacks as Chrome JSON", Match::kLikely, is_etl},
    {"an XProf profile (xplane.pb)", "XProf opens it, and a trace.json.gz beside it is Chrome JSON", Match::kLikely,
     is_xplane},
    {"a Go execution trace", "`go tool trace -pprof=TYPE` turns it into pprof", Match::kLikely,
     [](Head h) { return h.starts("go 1.") && h.bytes.substr(0, 16).find(" trace\0"sv) != h.bytes.npos; }},
    {"a Ninja build log", "the example plugin ninja_log.c converts it", Match::kLikely,
     [](Head h) { return h.starts("# ninja log v"); }},

    {"a callgrind profile, as Valgrind and Xdebug write it", "KCachegrind opens it", Match::kMaybe,
     [](Head h) { return h.starts("# callgrind format") || (h.has_line("events: .*") && h.has_line("fn=.*")); }},
    {"a deep copy from Instruments", "FlameGraph's stackcollapse-instruments.pl turns it into folded stacks",
     Match::kMaybe, [](Head h) { return h.has_line("(Weight|Running Time|Bytes Used)\t.*\tSymbol Names?"); }},
    {"the text of `perf report`", "convert the perf.data itself, or the text of `perf script`", Match::kMaybe,
     [](Head h) { return h.has("# Total Lost Samples: ") || h.has("# Event count (approx.): "); }},
    {"the text of `perf trace`", "`perf trace record` writes a perf.data, which converts", Match::kMaybe,
     [](Head h) { return h.has_line(R"( *([0-9]+\.[0-9]{3}|\?) \( *([0-9]+\.[0-9]{3} ms)?\): .*)"); }},
    {"stacks from DTrace", "FlameGraph's stackcollapse.pl turns them into folded stacks", Match::kMaybe,
     [](Head h) { return h.has_line(R"(\s+[^ `;]+`[^;]+\+0x[0-9a-f]+)") && h.has_line(R"(\s+[0-9]+)"); }},
    {"stacks from bpftrace", "FlameGraph's stackcollapse-bpftrace.pl turns them into folded stacks", Match::kMaybe,
     [](Head h) { return h.has_line(R"(@\w*\[.*)") && h.has_line(R"(\s+\S.*\+[0-9]+)"); }},
};

}  // namespace

std::string describe_foreign_format(const Input& input, Match best) {
  const ForeignHead head(input);
  for (const ForeignFormat& format : kForeignFormats) {
    if (best <= format.beats && format.fits(head))
      return fmt::format("this is {}, which traceconv does not read; {}", format.name, format.advice);
  }
  return {};
}

}  // namespace traceconv
