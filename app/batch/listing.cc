#include "app/batch/listing.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "app/batch/file_state.h"
#include "app/batch/journal.h"
#include "converter/base/hash.h"
#include "converter/base/text/line_blocks.h"
#include "converter/base/text/text.h"

namespace traceconv::batch {
namespace {

namespace fs = std::filesystem;

fs::path resolve_folder(const fs::path& folder) {
  std::error_code error;
  const fs::path absolute = fs::absolute(folder.empty() ? "." : folder);
  fs::path resolved = fs::weakly_canonical(absolute, error);
  if (error) resolved = absolute.lexically_normal();
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

fs::path common_folder(const fs::path& a, const fs::path& b) {
  fs::path common;
  for (auto x = a.begin(), y = b.begin(); x != a.end() && y != b.end() && *x == *y; ++x, ++y) common /= *x;
  return common;
}

// Editors and cmd.exe's `echo` leave blanks around a path.
std::string_view without_stray_blanks(std::string_view path) {
  std::error_code ignored;
  return trim(path) == path || fs::exists(path, ignored) || !fs::exists(trim(path), ignored) ? path : trim(path);
}

// The zero bytes of wide characters pass for separators, and a path "/" or "." would take in everything below it.
bool is_wide_text(const std::vector<std::string>& paths) {
  const size_t single = std::ranges::count_if(paths, [](const std::string& path) { return path.size() == 1; });
  const auto has = [&](std::string_view path) { return std::ranges::find(paths, path) != paths.end(); };
  return single > 1 && (has("/") || (has(".") && single * 2 > paths.size()));
}

class Lister {
 public:
  Lister(const std::string& out_dir, const FormatList& formats)
      : out_dir_(resolve_folder(out_dir)), formats_(formats) {}

  void add_operand(const fs::path& path) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(path, ignored);
    const fs::path resolved = is_folder ? resolve_folder(path) : resolve_folder(path.parent_path()) / path.filename();
    if (resolved == out_dir_) throw UsageError(path.string() + ": the output folder is also an input; choose another");
    const fs::path folder = is_folder && !is_trace(path) ? resolved : resolved.parent_path();
    root_ = root_.empty() ? folder : common_folder(root_, folder);
    add(path, resolved);
  }

  std::vector<Item> finish() {
    for (Item& item : items_) item.relative = fs::path(item.resolved).lexically_relative(root_);
    std::sort(items_.begin(), items_.end(),
              [](const Item& a, const Item& b) { return std::tie(a.relative, a.path) < std::tie(b.relative, b.path); });
    items_.erase(std::unique(items_.begin(), items_.end(),
                             [](const Item& a, const Item& b) { return a.relative == b.relative; }),
                 items_.end());
    return std::move(items_);
  }

 private:
  void add(const fs::path& path, const fs::path& resolved) {
    Item item{path, resolved};
    struct stat status {};
    if (::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
      if (!is_trace(path)) return add_contents(std::move(item));
      std::error_code ignored;
      for (fs::recursive_directory_iterator part(path, ignored), end; part != end; part.increment(ignored)) {
        if (!part->is_directory(ignored)) add_size(part->path(), item);
      }
    } else if (!add_size(path, item)) {
      item.problem = errno_message(item.path, "open");
    } else if (!S_ISREG(status.st_mode)) {
      item.problem = item.path + ": it is not a regular file";
    }
    items_.push_back(std::move(item));
  }

  void add_contents(Item folder) {
    const fs::path real = resolve_folder(folder.path);
    // A link back to a folder that is being listed adds nothing.
    if (real == out_dir_ || std::count(entered_.begin(), entered_.end(), real) != 0) return;
    entered_.push_back(real);
    std::error_code error;
    for (fs::directory_iterator entry(folder.path, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const fs::path name = entry->path().filename();
      if (name != Journal::kFolder) add(entry->path(), folder.resolved / name);
    }
    entered_.pop_back();
    if (!error) return;
    folder.problem = folder.path + ": cannot list: " + error.message();
    items_.push_back(std::move(folder));
  }

  static bool add_size(const fs::path& path, Item& item) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return false;
    item.size += status.st_size;
    item.modified_ns = std::max(item.modified_ns, modified_ns(status));
    return true;
  }

  // `perf record --threads` and LTTng write folders. One that only leads to a trace may hold other things too.
  bool is_trace(const fs::path& folder) const {
    try {
      const std::unique_ptr<Input> input = Input::open(folder, "");
      return formats_.detect(*input, FormatOptions()).match > Match::kMaybe;
    } catch (const InputError&) {
      return false;
    }
  }

  fs::path out_dir_;
  const FormatList& formats_;
  fs::path root_;
  std::vector<fs::path> entered_;
  std::vector<Item> items_;
};

}  // namespace

std::vector<Item> list_items(const std::vector<std::string>& operands, const std::string& out_dir,
                             const FormatList& formats) {
  Lister lister(out_dir, formats);
  for (const std::string& operand : operands) lister.add_operand(operand == "-" ? "./-" : operand);
  return lister.finish();
}

std::vector<std::string> parse_path_list(std::string_view bytes) {
  const std::unique_ptr<Input> list = Input::from_bytes("--files-from", std::string(bytes));
  Buffer storage;
  const bool by_nul = text_head(*list, storage).find('\0') != std::string_view::npos;
  const std::unique_ptr<ByteSource> text = open_text(*list, by_nul ? BareReturns::kStay : BareReturns::kEndLines);
  LineBlocks blocks(*text, {.longest_line = Input::kHeadSize, .line_end = by_nul ? '\0' : '\n'});
  std::vector<std::string> paths;
  for (LineBlock block; blocks.next(block);) {
    for (NumberedLine line; block.next(line);) {
      if (!trim(line.text).empty()) paths.emplace_back(by_nul ? line.text : without_stray_blanks(line.text));
    }
  }
  if (by_nul && is_wide_text(paths))
    throw UsageError("--files-from: the list is UTF-32, or UTF-16 without a byte-order mark; save it as UTF-8");
  return paths;
}

uint64_t shard_of(const Item& item, uint64_t shards) { return hash_bytes(item.relative) % shards; }

}  // namespace traceconv::batch
