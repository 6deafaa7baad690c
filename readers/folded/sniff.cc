#include "readers/folded/sniff.h"

#include <algorithm>

#include "converter/base/text/text.h"
#include "converter/base/text/text_source.h"
#include "readers/common/holes.h"
#include "readers/folded/line.h"

namespace traceconv::folded {
namespace {

// Also before a wrapper's extension, or ".txt".
bool has_folded_extension(std::string_view path) {
  const std::string name = to_lower(base_name(path)) + ".";
  return name.find(".folded.") != name.npos || name.find(".collapsed.") != name.npos;
}

// In prose, a space follows a semicolon; in a terminal's colours, digits surround it.
bool has_frames(std::string_view stack) {
  const size_t separator = stack.find(';');
  return separator != stack.npos && !stack.substr(separator).starts_with("; ") && stack.find("\x1b[") == stack.npos;
}

}  // namespace

// Many kinds of text have lines that end in numbers, so it takes semicolons in them, or the file's extension.
Match sniff_folded(const Input& input, const FormatOptions& /*options*/) {
  Buffer storage;
  std::string_view rest = text_head(input, storage);
  const size_t hole = rest.find(kHole);
  rest = rest.substr(0, hole);
  if (rest.find('\0') != std::string_view::npos) return Match::kNo;
  if (input.head().size() == Input::kHeadSize || hole != std::string_view::npos) {
    const size_t last_end = rest.rfind('\n');
    constexpr int kManyFrames = 100;
    if (last_end == std::string_view::npos)
      return std::count(rest.begin(), rest.end(), ';') >= kManyFrames ? Match::kMaybe : Match::kNo;
    rest = rest.substr(0, last_end);
  }
  size_t stacks = 0;
  size_t deep_stacks = 0;
  size_t others = 0;
  while (!rest.empty()) {
    const std::string_view text = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(rest.size(), text.size() + 1));
    if (is_blank_or_comment(text)) continue;
    const std::optional<StackLine> line = parse_line(text);
    ++(line ? stacks : others);
    if (line && has_frames(line->stack)) ++deep_stacks;
  }
  if (stacks == 0) return Match::kNo;
  if (others == 0 && deep_stacks * 2 > stacks) return Match::kLikely;
  const bool is_plausible =
      has_folded_extension(input.name()) ? others <= stacks : others <= deep_stacks && deep_stacks * 10 >= stacks;
  return is_plausible ? Match::kMaybe : Match::kNo;
}

}  // namespace traceconv::folded
