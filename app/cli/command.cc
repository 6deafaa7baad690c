#include "app/cli/command.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "app/cli/console.h"
#include "app/cli/plugin_flags.h"
#include "app/cli/spelling.h"
#include "app/cli/version.h"
#include "app/formats/builtin.h"

namespace traceconv::cli {
namespace {

constexpr std::string_view kExitCodeHelp = R"(
Exit codes:
  0  converted
  1  this input cannot be converted, and a retry will not help
  2  usage error
  3  the input is damaged or cut short; every whole record was converted
  4  the machine failed (I/O, disk, memory); a retry may help
  5  diff found growth above --fail-above
)";

std::string main_help(const std::vector<Command>& commands, const FormatList& formats) {
  const Command& converting = commands.front();
  std::string text = fmt::format("Usage: traceconv [{}] {}\n{}\n\nExamples:\n{}", converting.name, converting.operands,
                                 converting.summary, converting.examples);
  text += "\nOther commands, each with its own --help:\n";
  for (size_t i = 1; i < commands.size(); ++i)
    text += fmt::format("  {:9} {}\n", commands[i].name, commands[i].summary);
  return text + describe_flags(flags_of(converting, formats)) + std::string(kExitCodeHelp);
}

// The groups of flags after the first are those of converting, and are only named.
std::string command_help(const Command& command, const FormatList& formats) {
  std::string text = fmt::format("Usage: traceconv {} {}\n{}\n", command.name, command.operands, command.summary);
  if (!command.examples.empty()) text += "\nExamples:\n" + command.examples;
  const std::vector<FlagGroup> groups = flags_of(command, formats);
  text += describe_flags(std::span(groups).first(1));
  if (groups.size() == 1) return text;
  std::string shared = groups[1].title;
  for (size_t i = 2; i < groups.size(); ++i) shared += (i + 1 == groups.size() ? " and " : ", ") + groups[i].title;
  return text + fmt::format("\n'traceconv --help' has the flags that commands share: {}.\n", shared);
}

bool names_a_file(const std::string& word) { return ::access(word.c_str(), F_OK) == 0; }

// Perfetto used to ship a tool of our name.
void refuse_perfetto_mode(const std::string& word) {
  constexpr std::string_view kModes[] = {"systrace",
                                         "ctrace",
                                         "text",
                                         "binary",
                                         "symbolize",
                                         "deobfuscate",
                                         "bundle",
                                         "hprof",
                                         "java_heap_profile",
                                         "decompress_packets"};
  if (std::count(std::begin(kModes), std::end(kModes), word) == 0 || names_a_file(word)) return;
  throw UsageError(fmt::format(
      "'{}' is a mode of Perfetto's former tool of this name; Perfetto's trace_processor_shell has it now", word));
}

// The command that the first word names, if any.
const Command* command_in(const std::vector<std::string>& words, const std::vector<Command>& commands) {
  const auto named = words.empty() ? commands.end() : std::ranges::find(commands, words.front(), &Command::name);
  return named != commands.end() ? &*named : nullptr;
}

// What follows the message of a usage error. A mistyped command passes for an input.
std::string usage_advice(const std::vector<std::string>& words, const std::vector<Command>& commands) {
  if (const Command* named = command_in(words, commands)) return fmt::format("see 'traceconv {} --help'", named->name);
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(command.name);
  const bool may_be_command =
      !words.empty() && words.front().find_first_of("-./") == std::string::npos && !names_a_file(words.front());
  const std::optional<std::string> meant = may_be_command ? likely_meant(words.front(), names) : std::nullopt;
  return meant ? fmt::format("did you mean 'traceconv {}'?", *meant) : "see 'traceconv --help'";
}

ExitCode dispatch(std::vector<std::string> words, const std::vector<Command>& commands) {
  if (words.empty()) throw UsageError("usage: traceconv " + commands.front().operands);
  refuse_perfetto_mode(words.front());
  if (words.front() == "help" && !names_a_file(words.front())) {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const Command* named = command_in(words, commands);
  if (named != nullptr) words.erase(words.begin());
  const Command& command = named != nullptr ? *named : commands.front();
  FormatList formats = builtin_formats();
  const Arguments arguments(words, flags_of(command, formats));
  if (arguments.has("help")) {
    print(&command == &commands.front() ? main_help(commands, formats) : command_help(command, formats));
  } else if (arguments.has("version")) {
    print(fmt::format("traceconv {}\n", version()));
  } else {
    add_plugins(arguments, verbosity_of(arguments), formats);
    return command.run(arguments, formats);
  }
  return ExitCode::kOk;
}

}  // namespace

std::vector<Command> all_commands() {
  return {convert_command(), batch_command(),   info_command(), top_command(),     diff_command(),
          formats_command(), capture_command(), json_command(), firefox_command(), profile_command()};
}

std::vector<FlagGroup> flags_of(const Command& command, const FormatList& formats) {
  std::vector<FlagGroup> groups = command.flags(formats);
  for (Flag& flag : plugin_flags()) groups.back().flags.push_back(std::move(flag));
  groups.back().flags.push_back({"help", "", "print this text", 'h'});
  groups.back().flags.push_back({"version", "", "print the version"});
  return groups;
}

ExitCode run_command_line(const std::vector<std::string>& words) {
  const std::vector<Command> commands = all_commands();
  Report failure;
  try {
    failure.exit_code = dispatch(words, commands);
  } catch (const std::exception&) {
    failure.fail_with_current_exception();
    say_error(failure);
  }
  if (failure.exit_code == ExitCode::kUsage) say(usage_advice(words, commands));
  return failure.exit_code;
}

}  // namespace traceconv::cli
