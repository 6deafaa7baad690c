#pragma once

#include <functional>
#include <string>
#include <vector>

#include "app/cli/arguments.h"
#include "app/pipeline/format_list.h"
#include "app/pipeline/report.h"

namespace traceconv::cli {

struct Command {
  std::string name;
  std::string operands;  // What follows the name in the usage line.
  std::string summary;
  std::string examples;  // Whole lines.
  std::function<std::vector<FlagGroup>(const FormatList&)> flags;
  // May throw the errors of errors.h.
  std::function<ExitCode(const Arguments&, const FormatList&)> run;
};

Command convert_command();
Command batch_command();
Command info_command();
Command top_command();
Command diff_command();
Command formats_command();
Command capture_command();
Command json_command();
Command firefox_command();
Command profile_command();

// All of the above, the converting command first. Its name may be left out.
std::vector<Command> all_commands();

// The command's flags, with those that every command has.
std::vector<FlagGroup> flags_of(const Command& command, const FormatList& formats);

// Runs a command line, without the program's name.
ExitCode run_command_line(const std::vector<std::string>& words);

}  // namespace traceconv::cli
