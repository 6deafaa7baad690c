// fill_template man|bash|zsh TEMPLATE OUTPUT
// Copies the template, with the program's commands, flags and formats in place of the line that holds @COMMANDS@.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <stdexcept>

#include "app/cli/command.h"
#include "app/cli/version.h"
#include "app/formats/builtin.h"

namespace traceconv::packaging {
namespace {

using cli::Command;
using cli::Flag;
using cli::FlagGroup;

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

template <typename Formats>
std::string names_of(const Formats& formats) {
  std::string names;
  for (const auto& format : formats) names += (names.empty() ? "" : " ") + format.name;
  return names;
}

// What a shell can offer as a flag's value.
struct Offer {
  enum Kind : uint8_t { kNothing, kFiles, kFolders, kWords } kind = kNothing;
  std::string words{};
};

Offer offer_for(const Flag& flag, const FormatList& formats) {
  const std::string& value = flag.value_name;
  if (value == "FORMAT")
    return {Offer::kWords, flag.name == "from" ? names_of(formats.readers) : names_of(formats.writers)};
  if (value.find('|') != std::string::npos) return {Offer::kWords, replaced(value, "|", " ")};
  if (value == "DIR") return {Offer::kFolders};
  if (value == "FILE" || value == "PATH" || value == "INPUT" || value == "OUT") return {Offer::kFiles};
  return {};
}

// One branch of a `case` for each command, which sets the array `flags`. The converting command is the default.
template <typename Describe>
std::string shell_cases(const FormatList& formats, Describe describe) {
  std::vector<Command> commands = cli::all_commands();
  std::rotate(commands.begin(), commands.begin() + 1, commands.end());
  std::string text = "  case $command in\n";
  for (const Command& command : commands) {
    text += fmt::format("    {}) flags=(\n", &command == &commands.back() ? "*" : command.name);
    for (const FlagGroup& group : cli::flags_of(command, formats)) {
      for (const Flag& flag : group.flags) {
        const Offer offer = offer_for(flag, formats);
        text += fmt::format("      {}\n", describe("--" + flag.name, flag, offer));
        if (flag.letter != 0) text += fmt::format("      {}\n", describe(std::string{'-', flag.letter}, flag, offer));
      }
    }
    text += "    ) ;;\n";
  }
  return text + "  esac\n";
}

std::string shell_quoted(const std::string& text) { return "'" + replaced(text, "'", R"('\'')") + "'"; }

std::string bash_entry(const std::string& spelling, const Flag& flag, const Offer& offer) {
  const std::string actions[] = {"nothing", "files", "folders", "words " + offer.words};
  return fmt::format("[{}]={}", spelling, shell_quoted(flag.value_name.empty() ? "" : actions[offer.kind]));
}

std::string bash_text(const FormatList& formats) {
  return fmt::format("  commands=({})\n", names_of(cli::all_commands())) + shell_cases(formats, bash_entry);
}

std::string zsh_escaped(std::string text) {
  for (const char* special : {"\\", "[", "]", ":"}) text = replaced(text, special, std::string("\\") + special);
  return text;
}

// A specification for _arguments.
std::string zsh_entry(const std::string& spelling, const Flag& flag, const Offer& offer) {
  const std::string actions[] = {" ", "_files", "_files -/", "(" + offer.words + ")"};
  const std::string name = (flag.repeats ? "*" : "") + spelling;
  if (flag.value_name.empty()) return shell_quoted(fmt::format("{}[{}]", name, zsh_escaped(flag.help)));
  return shell_quoted(fmt::format("{}{}[{}]:{}:{}", name, spelling.starts_with("--") ? '=' : '+',
                                  zsh_escaped(flag.help), zsh_escaped(flag.value_name), actions[offer.kind]));
}

std::string zsh_text(const FormatList& formats) {
  std::string text = "  commands=(\n";
  for (const Command& command : cli::all_commands())
    text += fmt::format("    {}\n", shell_quoted(command.name + ":" + command.summary));
  return text + "  )\n" + shell_cases(formats, zsh_entry);
}

// Text that roff prints as it is, so that it can be pasted into a shell.
std::string roff(std::string text) {
  constexpr std::pair<const char*, const char*> kEscapes[] = {
      {"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}};
  for (const auto& [from, to] : kEscapes) text = replaced(text, from, to);
  return "\\&" + text;
}

std::string man_flag(const Flag& flag) {
  const std::string letter = flag.letter == 0 ? "" : fmt::format("-{}, ", flag.letter);
  const std::string value = flag.value_name.empty() ? "" : fmt::format(" \\fI{}\\fR", roff(flag.value_name));
  return fmt::format(".TP\n\\fB{}\\fR{}\n{}{}\n", roff(letter + "--" + flag.name), value, roff(flag.help),
                     flag.repeats ? " (may be repeated)" : "");
}

std::string man_flags(const FlagGroup& group) {
  std::string text;
  for (const Flag& flag : group.flags) text += man_flag(flag);
  return text;
}

// A group of flags that is the same as in `common` is only named.
std::string man_command(const Command& command, const FormatList& formats, const std::vector<FlagGroup>& common) {
  const std::string usage = fmt::format("traceconv {} {}", command.name, command.operands);
  std::string text = fmt::format(".SS {}\n{}\n", roff(usage), roff(command.summary));
  if (!command.examples.empty()) text += fmt::format(".PP\n.EX\n{}.EE\n", roff(command.examples));
  std::string shared;
  for (const FlagGroup& group : cli::flags_of(command, formats)) {
    const auto is_same = [&](const FlagGroup& other) { return man_flags(other) == man_flags(group); };
    if (std::any_of(common.begin(), common.end(), is_same)) {
      shared += (shared.empty() ? "" : ", ") + group.title;
    } else if (!group.flags.empty()) {
      text += fmt::format(".PP\n{}:\n.RS 2\n{}.RE\n", roff(group.title), man_flags(group));
    }
  }
  return shared.empty() ? text : text + fmt::format(".PP\nAs for converting: {}.\n", roff(shared));
}

std::string man_formats(const FormatList& formats) {
  std::string text = ".SH FORMATS\n.SS Read\n";
  for (const ReaderFormat& format : formats.readers)
    text += fmt::format(".TP\n.B {}\n{}\n", roff(format.name), roff(format.summary));
  text += ".SS Written\n";
  for (const WriterFormat& format : formats.writers) {
    std::string extensions;
    for (const std::string& extension : format.extensions) extensions += " " + extension;
    text += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(format.name), roff(extensions), roff(format.summary));
  }
  return text;
}

std::string man_text(const FormatList& formats) {
  const std::vector<Command> commands = cli::all_commands();
  const std::vector<FlagGroup> common = cli::flags_of(commands.front(), formats);
  std::string text = ".SH COMMANDS\n" + man_command(commands.front(), formats, {});
  for (size_t i = 1; i < commands.size(); ++i) text += man_command(commands[i], formats, common);
  return text + man_formats(formats);
}

void fill_template(const std::vector<std::string>& words) {
  const std::map<std::string, std::string (*)(const FormatList&)> kinds = {
      {"man", man_text}, {"bash", bash_text}, {"zsh", zsh_text}};
  if (words.size() != 3 || !kinds.contains(words[0])) throw std::runtime_error("usage: man|bash|zsh TEMPLATE OUTPUT");
  std::ifstream in(words[1]);
  if (!in) throw std::runtime_error("cannot read " + words[1]);
  std::ofstream out(words[2]);
  for (std::string line; std::getline(in, line);) {
    const bool is_marker = line.find("@COMMANDS@") != std::string::npos;
    out << (is_marker ? kinds.at(words[0])(builtin_formats()) : replaced(line, "@VERSION@", cli::version()) + "\n");
  }
  if (!out.flush()) throw std::runtime_error("cannot write " + words[2]);
}

}  // namespace
}  // namespace traceconv::packaging

int main(int argc, char** argv) {
  try {
    traceconv::packaging::fill_template({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "fill_template: %s\n", error.what()));
    return 1;
  }
}
