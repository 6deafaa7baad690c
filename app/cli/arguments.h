// Flags as data, and a command line parsed by them.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace traceconv::cli {

struct Flag {
  std::string name;        // Without the dashes.
  std::string value_name;  // Empty if it takes no value.
  std::string help;
  char letter = 0;
  bool repeats = false;
  bool is_path = false;                             // As in FormatFlag.
  std::function<void(const std::string&)> check{};  //
};

struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
};

class Arguments {
 public:
  // Throws UsageError. Flags are never abbreviated, so that a new one cannot break a script.
  Arguments(const std::vector<std::string>& words, std::span<const FlagGroup> groups);

  bool has(std::string_view flag) const { return values_.contains(flag); }
  std::string value(std::string_view flag) const;  // Empty if it is not given.
  std::vector<std::string> values(std::string_view flag) const;
  // The words that belong to no flag, and those of --input, in their order.
  const std::vector<std::string>& operands() const { return operands_; }
  // The values of the flags that name a file to read.
  const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
  std::vector<std::string> operands_;
  std::vector<std::string> paths_;
};

// The groups, laid out for --help.
std::string describe_flags(std::span<const FlagGroup> groups);

}  // namespace traceconv::cli
