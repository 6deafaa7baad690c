#include "app/pipeline/privacy/folders.h"

#include <algorithm>

namespace traceconv {
namespace {

constexpr size_t kNoPath = std::string_view::npos;
constexpr std::string_view kSeparators = "/\\";
constexpr std::string_view kBeforePath = " \t\n([{<>|\"'`=,;:@*";
// Folders may have spaces, commas and brackets in their names, so only these end a path for sure.
constexpr std::string_view kAfterPath = "\"<>|\n";

bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool is_home_root(std::string_view folders) {
  return folders.ends_with("/home/") || folders.ends_with("/Users/") || folders.ends_with("\\Users\\");
}

// Where the path starts that has the separator at `at`. `word` is where the word around it starts.
size_t start_of_path(std::string_view text, size_t word, size_t at) {
  const std::string_view before = text.substr(word, at - word);
  const std::string_view from = text.substr(at);
  if (before.empty() && word >= 2 && text[word - 1] == ':') {
    size_t start = word - 1;
    while (start > 0 && is_ascii_letter(text[start - 1])) --start;
    if (from.starts_with("//") || start == word - 2) return start;  // A URL's scheme, or a drive.
  }
  if (before.empty()) return from.size() > 1 && from[1] != ' ' ? at : kNoPath;
  const bool is_anchor = before == "~" || before == "." || before == ".." || (before.size() == 2 && before[0] == '-');
  return is_anchor || is_home_root(from.substr(0, 6)) || is_home_root(from.substr(0, 7)) ? word : kNoPath;
}

size_t find_path(std::string_view text) {
  size_t word = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '/' || text[at] == '\\') {
      if (const size_t start = start_of_path(text, word, at); start != kNoPath) return start;
    } else if (kBeforePath.find(text[at]) != kNoPath) {
      word = at + 1;
    }
  }
  return kNoPath;
}

size_t end_of_word(std::string_view text, size_t from) { return std::min(text.find_first_of(" )", from), text.size()); }

// `text` starts with a path, and may go on with other words.
std::string last_part_and_rest(std::string_view text) {
  std::string path(text);
  const size_t scheme = path.find("://");
  if (const size_t query = scheme == kNoPath ? kNoPath : path.find_first_of("?#", scheme); query != kNoPath)
    path.erase(query, end_of_word(path, query) - query);
  const size_t last = path.find_last_of(kSeparators);
  if (last == kNoPath) return path;
  const std::string_view folders = std::string_view(path).substr(0, last + 1);
  const bool is_host_or_user = folders.ends_with("://") || is_home_root(folders);
  if (is_host_or_user || last + 1 == path.size()) return "[path]" + path.substr(end_of_word(path, last));
  return last == 0 ? path : path.substr(last + 1);
}

}  // namespace

std::string file_name_only(std::string_view path) {
  return path == "//anon" ? std::string(path) : last_part_and_rest(path);  // That is how Linux spells no file.
}

std::string_view without_folders(std::string_view name, std::string& scratch) {
  if (name.find('/') == kNoPath && name.find('\\') == kNoPath) return name;
  scratch.clear();
  std::string_view rest = name;
  for (size_t start = find_path(rest); start != kNoPath; start = find_path(rest)) {
    const size_t end = std::min(rest.find_first_of(kAfterPath, start), rest.size());
    scratch.append(rest.substr(0, start)).append(last_part_and_rest(rest.substr(start, end - start)));
    rest.remove_prefix(end);
  }
  scratch.append(rest);
  return scratch == name ? name : scratch;
}

}  // namespace traceconv
