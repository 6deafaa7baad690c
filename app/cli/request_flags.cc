#include "app/cli/request_flags.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/cli/quantities.h"
#include "app/pipeline/stages/name_patterns.h"

namespace traceconv::cli {
namespace {

constexpr bool kRepeats = true;
constexpr bool kIsPath = true;
constexpr int64_t kMaxThreads = 1024;

FlagGroup symbol_flags() {
  return {"Symbols",
          {
              {"symfs", "DIR", "a copy of the recording machine's file tree"},
              {"symbol-dir", "DIR", "a folder or an archive to search for binaries by build id", 0, kRepeats},
              {"kallsyms", "FILE", "the recording machine's /proc/kallsyms", 0, !kRepeats, kIsPath},
              {"vmlinux", "FILE", "the recording machine's kernel image, with symbols", 0, !kRepeats, kIsPath},
              {"debuginfod", "URL", "fetch missing symbols from this server; none is asked otherwise", 0, kRepeats},
              {"inlines", "", "look up inlined functions, files and lines; the default for pprof"},
              {"no-inlines", "", "do not, even for pprof"},
              {"no-symbols", "", "look up no names"},
          }};
}

FlagGroup selection_flags() {
  return {
      "Selection",
      {
          {"pid", "N[,N]", "keep these processes", 0, kRepeats},
          {"process", "NAME", "keep the processes with this name", 0, kRepeats},
          {"tid", "N[,N]", "keep these threads", 0, kRepeats},
          {"thread", "NAME", "keep the threads with this name", 0, kRepeats},
          {"category", "NAME[,NAME]", "keep the events of these categories", 0, kRepeats},
          {"event", "NAME", "keep the events of this type or name; `off-cpu` keeps the waits", 0, kRepeats},
          {"exclude", "REGEX", "drop the events and functions whose name matches; what they call stays", 0, kRepeats,
           !kIsPath,
           [](const std::string& pattern) {
             NamePatterns({&pattern, 1});
           }},
          {"min-duration", "TIME", "drop the slices that are shorter"},
          {"during", "NAME", "keep the span of the first slice of this name, and the work that its flows lead to"},
          {"start", "TIME", "drop what is earlier: 1.5s counts from the first event, @1.5s is on the trace's clock"},
          {"end", "TIME", "drop what is later, and clip the slices that cross either edge"},
          {"no-stacks", "", "leave out the stacks"},
          {"no-args", "", "leave out args, labels and fields"},
      }};
}

FlagGroup shaping_flags() {
  return {"Shaping",
          {
              {"weight", "WHAT", "what a sample weighs: count, period, off-cpu, or the name of a field"},
              {"name-by", "ARG", "append this arg's value to the names of slices"},
              {"redact", "", "leave out command lines, host and user names, folders, text args and raw bytes"},
              {"offset", "INDEX=TIME", "shift one input in time; inputs count from 0", 0, kRepeats},
              {"same-machine", "", "take a pid as one process in all inputs"},
              {"rebase", "", "start time at zero"},
              {"split-every", "TIME", "write numbered parts of this length: out.0000.json, out.0001.json"},
              {"split-size", "BYTES", "write numbered parts of at most this size"},
          }};
}

FlagGroup running_flags() {
  return {"Running",
          {
              {"threads", "N", "the default is one for each core; the output is the same"},
              {"memory", "BYTES", "the memory budget, from 32M; the output is the same"},
              {"temp-dir", "DIR", "where to spill; the default is TMPDIR or /tmp"},
              {"report", "FILE", "write what was read, written and lost as JSON"},
              {"strict", "", "fail if anything would be lost"},
              {"allow-empty", "", "write an output even if it has no event"},
              {"quiet", "", "print only errors and damage", 'q'},
              {"verbose", "", "print every note and loss in full, what plugins print, and the CPU time"},
          }};
}

FlagGroup format_flags(const FormatList& formats) {
  FlagGroup group{"Formats", {}};
  const auto add_flags_of = [&](const auto& format) {
    for (const FormatFlag& flag : format.flags) {
      if (const auto known = std::ranges::find(group.flags, flag.name, &Flag::name); known != group.flags.end()) {
        known->help.insert(known->help.find(':'), ", " + format.name);
      } else {
        group.flags.push_back(
            {flag.name, flag.value_name, format.name + ": " + flag.help, 0, !kRepeats, flag.is_path, flag.check});
      }
    }
  };
  std::for_each(formats.readers.begin(), formats.readers.end(), add_flags_of);
  std::for_each(formats.writers.begin(), formats.writers.end(), add_flags_of);
  return group;
}

SymbolOptions symbol_options_from(const Arguments& arguments) {
  SymbolOptions options;
  options.enabled = !arguments.has("no-symbols");
  options.symfs = arguments.value("symfs");
  options.symbol_dirs = arguments.values("symbol-dir");
  options.kallsyms = arguments.value("kallsyms");
  options.vmlinux = arguments.value("vmlinux");
  options.debuginfod_urls = arguments.values("debuginfod");
  return options;
}

FormatOptions format_options_from(const Arguments& arguments, const FormatList& formats) {
  FormatOptions options;
  options.symbols = symbol_options_from(arguments);
  options.weight = arguments.value("weight");
  options.events = arguments.values("event");
  options.temp_dir = arguments.value("temp-dir");
  for (const Flag& flag : format_flags(formats).flags) {
    if (arguments.has(flag.name)) options.flags[flag.name] = arguments.value(flag.name);
  }
  return options;
}

std::optional<Wrapper> wrapper_from(const Arguments& arguments) {
  if (!arguments.has("compress")) return std::nullopt;
  const std::string name = arguments.value("compress");
  if (name != "gz" && name != "zst") throw UsageError(fmt::format("--compress needs gz or zst, not '{}'", name));
  return name == "gz" ? Wrapper::kGzip : Wrapper::kZstd;
}

std::vector<std::string> comma_list(const Arguments& arguments, std::string_view flag) {
  std::vector<std::string> items;
  for (const std::string& list : arguments.values(flag)) {
    for (size_t start = 0; start <= list.size();) {
      const size_t comma = std::min(list.find(',', start), list.size());
      items.push_back(list.substr(start, comma - start));
      start = comma + 1;
    }
  }
  return items;
}

std::vector<int64_t> id_list(const Arguments& arguments, std::string_view flag) {
  std::vector<int64_t> ids;
  for (const std::string& id : comma_list(arguments, flag))
    ids.push_back(parse_integer(flag, id, INT64_MIN, INT64_MAX));
  return ids;
}

std::optional<int64_t> time_at_least(const Arguments& arguments, std::string_view flag, int64_t least_ns) {
  if (!arguments.has(flag)) return std::nullopt;
  const int64_t time_ns = parse_time_ns(flag, arguments.value(flag));
  if (time_ns < least_ns)
    throw UsageError(fmt::format("--{} must be {}", flag, least_ns == 0 ? "0 or more" : "more than 0"));
  return time_ns;
}

std::optional<Moment> moment_from(const Arguments& arguments, std::string_view flag, int64_t least_ns) {
  const std::string text = arguments.value(flag);
  if (text.starts_with('@')) return Moment{parse_time_ns(flag, text.substr(1)), true};
  const std::optional<int64_t> time_ns = time_at_least(arguments, flag, least_ns);
  return time_ns ? std::optional(Moment{*time_ns}) : std::nullopt;
}

Selection selection_from(const Arguments& arguments) {
  return {.pids = id_list(arguments, "pid"),
          .processes = arguments.values("process"),
          .tids = id_list(arguments, "tid"),
          .threads = arguments.values("thread"),
          .categories = comma_list(arguments, "category"),
          .excluded = arguments.values("exclude"),
          .min_duration_ns = time_at_least(arguments, "min-duration", 0).value_or(0),
          .during = arguments.value("during"),
          .start = moment_from(arguments, "start", 0),
          .end = moment_from(arguments, "end", 1),
          .no_stacks = arguments.has("no-stacks"),
          .no_args = arguments.has("no-args")};
}

std::map<size_t, int64_t> offsets_from(const Arguments& arguments) {
  std::map<size_t, int64_t> offsets_ns;
  for (const std::string& offset : arguments.values("offset")) {
    const size_t equals = offset.find('=');
    if (equals == std::string::npos)
      throw UsageError(fmt::format("--offset needs INDEX=TIME, such as 1=-20ms, not '{}'", offset));
    const int64_t input = parse_integer("offset", offset.substr(0, equals), 0, INT32_MAX);
    if (!offsets_ns.emplace(input, parse_time_ns("offset", offset.substr(equals + 1))).second) {
      throw UsageError(fmt::format("--offset names input {} twice", input));
    }
  }
  return offsets_ns;
}

}  // namespace

std::vector<FlagGroup> with_request_flags(FlagGroup own, const FormatList& formats) {
  own.flags.push_back({"from", "FORMAT", "the input's format; the default goes by its content"});
  return {std::move(own), symbol_flags(), selection_flags(), shaping_flags(), format_flags(formats), running_flags()};
}

Flag compress_flag() { return {"compress", "gz|zst", "compress the outputs that have no extension, such as -"}; }

Request request_from(const Arguments& arguments, const FormatList& formats) {
  Request request;
  request.from = arguments.value("from");
  request.to = arguments.value("to");
  request.wrapper = wrapper_from(arguments);
  request.options = format_options_from(arguments, formats);
  if (arguments.has("inlines") && arguments.has("no-inlines"))
    throw UsageError("choose one of --inlines and --no-inlines");
  if (arguments.has("inlines") || arguments.has("no-inlines")) request.inlines = arguments.has("inlines");
  request.flag_files = arguments.paths();
  request.selection = selection_from(arguments);
  request.name_by = arguments.value("name-by");
  request.redact = arguments.has("redact");
  for (const Flag& flag : selection_flags().flags) {
    for (const std::string& value : arguments.values(flag.name))
      request.selection_text += fmt::format(" --{}{}{}", flag.name, flag.value_name.empty() ? "" : " ", value);
  }
  request.split.every_ns = time_at_least(arguments, "split-every", 1).value_or(0);
  if (arguments.has("split-size")) request.split.size = parse_size("split-size", arguments.value("split-size"));
  request.offsets_ns = offsets_from(arguments);
  request.same_machine = arguments.has("same-machine");
  request.rebase = arguments.has("rebase");
  if (arguments.has("threads")) request.threads = parse_integer("threads", arguments.value("threads"), 1, kMaxThreads);
  if (arguments.has("memory")) request.memory = parse_size("memory", arguments.value("memory"));
  request.strict = arguments.has("strict");
  request.allow_empty = arguments.has("allow-empty");
  request.count_frames = arguments.has("report");
  return request;
}

}  // namespace traceconv::cli
