#include "app/cli/arguments.h"

#include <fmt/format.h>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "app/cli/spelling.h"
#include "converter/base/errors.h"

namespace traceconv::cli {
namespace {

namespace po = boost::program_options;

// `typed` has its dashes, and may have a value.
std::string flag_hint(std::string_view typed, std::span<const FlagGroup> groups) {
  if (!typed.starts_with("--")) return "";
  std::vector<std::string> names;
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) names.push_back(flag.name);
  }
  const std::optional<std::string> meant = likely_meant(typed.substr(0, typed.find('=')).substr(2), names);
  return meant ? fmt::format("; did you mean --{}?", *meant) : "";
}

std::vector<po::option> parse_words(const std::vector<std::string>& words, std::span<const FlagGroup> groups) {
  po::options_description known;
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) {
      const std::string names = flag.letter == 0 ? flag.name : flag.name + ',' + flag.letter;
      known.add_options()(names.c_str(), new po::untyped_value(flag.value_name.empty()));
    }
  }
  constexpr int kStyle = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(words).options(known).style(kStyle).run().options;
  } catch (const po::unknown_option& error) {
    throw UsageError(error.what() + flag_hint(error.get_option_name(), groups));
  } catch (const po::error& error) {
    throw UsageError(error.what());
  }
}

// In `--report $UNSET --strict`, the next flag would pass for the value, and have no effect.
void refuse_flag_as_value(const po::option& option, std::span<const FlagGroup> groups) {
  if (option.original_tokens.size() < 2) return;
  const std::string& word = option.original_tokens.back();
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) {
      if (word.substr(0, word.find('=')) == "--" + flag.name)
        throw UsageError(fmt::format("--{} needs a value, but {} follows it", option.string_key, word));
    }
  }
}

void append_wrapped(std::string& text, std::string_view words, size_t column) {
  constexpr size_t kWidth = 100;
  while (words.size() > kWidth - column) {
    const size_t space = words.rfind(' ', kWidth - column);
    if (space == std::string_view::npos) break;
    text += fmt::format("{}\n{:{}}", words.substr(0, space), "", column);
    words.remove_prefix(space + 1);
  }
  text += fmt::format("{}\n", words);
}

}  // namespace

Arguments::Arguments(const std::vector<std::string>& words, std::span<const FlagGroup> groups) {
  std::map<std::string_view, Flag> flags{{"", Flag()}};  // Operands have no name.
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) flags.emplace(flag.name, flag);
  }
  for (const po::option& option : parse_words(words, groups)) {
    refuse_flag_as_value(option, groups);
    const std::string& name = option.string_key;
    const Flag& flag = flags.at(name);
    if (!flag.repeats && !flag.value_name.empty() && has(name))
      throw UsageError(fmt::format("--{} is given more than once", name));
    std::vector<std::string>& given = name.empty() || name == "input" ? operands_ : values_[name];
    for (const std::string& value : option.value) {
      if (value.empty())
        throw UsageError(name.empty() ? "an argument is empty" : fmt::format("the value of --{} is empty", name));
      if (flag.check) flag.check(value);
      if (flag.is_path) paths_.push_back(value);
      given.push_back(value);
    }
  }
}

std::string Arguments::value(std::string_view flag) const {
  const std::vector<std::string> given = values(flag);
  return given.empty() ? "" : given.back();
}

std::vector<std::string> Arguments::values(std::string_view flag) const {
  const auto found = values_.find(flag);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::string describe_flags(std::span<const FlagGroup> groups) {
  constexpr size_t kHelpColumn = 26;
  std::string text;
  for (const FlagGroup& group : groups) {
    text += fmt::format("\n{}:\n", group.title);
    for (const Flag& flag : group.flags) {
      const std::string letter = flag.letter == 0 ? "" : fmt::format("-{}, ", flag.letter);
      text += fmt::format("{:{}} ", fmt::format("  {}--{} {}", letter, flag.name, flag.value_name), kHelpColumn - 1);
      append_wrapped(text, flag.help, kHelpColumn);
    }
  }
  return text;
}

}  // namespace traceconv::cli
