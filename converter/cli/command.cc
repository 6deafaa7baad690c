#include "converter/cli/command.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "converter/cli/console.h"
#include "converter/cli/plugin_flags.h"
#include "converter/cli/version.h"
#include "converter/formats/builtin.h"

namespace traceconv::cli {
namespace {

constexpr std::string_view kExitCodeHelp = R"(
Exit codes:
  0  converted
  1  this input cannot be converted, and a retry will not help
  2  usage error
  3  the input is damaged or cut short; every whole record was converted
  4  the machine failed (I/O, disk, memory); a retry may help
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

// Perfetto used to ship a tool of our name.
void refuse_perfetto_mode(const std::string& word) {
  constexpr std::string_view kModes[] = {"systrace",          "ctrace", "text",    "binary", "symbolize",
                                         "deobfuscate",       "bundle", "firefox", "hprof",  "java_heap_profile",
                                         "decompress_packets"};
  if (std::count(std::begin(kModes), std::end(kModes), word) == 0 || ::access(word.c_str(), F_OK) == 0) return;
  throw UsageError(fmt::format(
      "'{}' is a mode of Perfetto's former tool of this name; Perfetto's trace_processor_shell has it now", word));
}

ExitCode dispatch(std::vector<std::string>& words, std::string& command_name) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) throw UsageError("usage: " + usage_line(commands.front()));
  refuse_perfetto_mode(words.front());
  auto command =
      std::find_if(commands.begin() + 1, commands.end(), [&](const Command& c) { return c.name == words.front(); });
  if (command == commands.end()) {
    command = commands.begin();
  } else {
    command_name = " " + command->name;
    words.erase(words.begin());
  }
  FormatList formats = builtin_formats();
  const Arguments arguments(words, flags_of(*command, formats));
  if (arguments.has("help")) {
    print(help_text(*command, commands, formats));
  } else if (arguments.has("version")) {
    print(fmt::format("traceconv {}\n", version()));
  } else {
    add_plugins(arguments, formats);
    return command->run(arguments, formats);
  }
  return ExitCode::kOk;
}

}  // namespace

std::vector<Command> all_commands() {
  return {convert_command(), batch_command(), info_command(),   formats_command(),
          capture_command(), json_command(),  profile_command()};
}

std::vector<FlagGroup> flags_of(const Command& command, const FormatList& formats) {
  std::vector<FlagGroup> groups = command.flags(formats);
  for (Flag& flag : plugin_flags()) groups.back().flags.push_back(std::move(flag));
  groups.back().flags.push_back({"help", "", "print this text", 'h'});
  groups.back().flags.push_back({"version", "", "print the version"});
  return groups;
}

ExitCode run_command_line(std::vector<std::string> words) {
  std::string command_name;
  Report failure;
  try {
    failure.exit_code = dispatch(words, command_name);
  } catch (const std::exception&) {
    failure.fail_with_current_exception();
    say(failure.error);
  }
  if (failure.exit_code == ExitCode::kUsage) say(fmt::format("see 'traceconv{} --help'", command_name));
  return failure.exit_code;
}

}  // namespace traceconv::cli
