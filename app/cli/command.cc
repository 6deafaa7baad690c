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

std::string usage_line(const Command& command) {
  return fmt::format("traceconv {}{}{}", command.name, command.name.empty() ? "" : " ", command.operands);
}

std::string help_text(const Command& command, const std::vector<Command>& commands, const FormatList& formats) {
  std::string text = fmt::format("Usage: {}\n{}\n", usage_line(command), command.summary);
  if (!command.examples.empty()) text += "\nExamples:\n" + command.examples;
  if (command.name.empty()) {
    text += "\nOther commands, each with its own --help:\n";
    for (size_t i = 1; i < commands.size(); ++i)
      text += fmt::format("  {:9} {}\n", commands[i].name, commands[i].summary);
  }
  return text + describe_flags(flags_of(command, formats)) + std::string(kExitCodeHelp);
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

// The converting command, unless the first word names another.
const Command& command_in(const std::vector<std::string>& words, const std::vector<Command>& commands) {
  const auto named = std::find_if(commands.begin() + 1, commands.end(), [&](const Command& command) {
    return !words.empty() && command.name == words.front();
  });
  return named != commands.end() ? *named : commands.front();
}

// What follows the message of a usage error. A mistyped command passes for an input.
std::string usage_advice(const std::vector<std::string>& words, const std::vector<Command>& commands) {
  const std::string& name = command_in(words, commands).name;
  if (!name.empty()) return fmt::format("see 'traceconv {} --help'", name);
  std::vector<std::string> names;
  for (size_t i = 1; i < commands.size(); ++i) names.push_back(commands[i].name);
  const bool may_be_command =
      !words.empty() && words.front().find_first_of("-./") == std::string::npos && !names_a_file(words.front());
  const std::optional<std::string> meant = may_be_command ? likely_meant(words.front(), names) : std::nullopt;
  return meant ? fmt::format("did you mean 'traceconv {}'?", *meant) : "see 'traceconv --help'";
}

ExitCode dispatch(std::vector<std::string> words, const std::vector<Command>& commands) {
  if (words.empty()) throw UsageError("usage: " + usage_line(commands.front()));
  refuse_perfetto_mode(words.front());
  if (words.front() == "help" && !names_a_file(words.front())) {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const Command& command = command_in(words, commands);
  if (!command.name.empty()) words.erase(words.begin());
  FormatList formats = builtin_formats();
  const Arguments arguments(words, flags_of(command, formats));
  if (arguments.has("help")) {
    print(help_text(command, commands, formats));
  } else if (arguments.has("version")) {
    print(fmt::format("traceconv {}\n", version()));
  } else {
    add_plugins(arguments, formats);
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
    say(failure.error);
  }
  if (failure.exit_code == ExitCode::kUsage) say(usage_advice(words, commands));
  return failure.exit_code;
}

}  // namespace traceconv::cli
