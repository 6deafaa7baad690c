#include "app/pipeline/old_parts.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

namespace traceconv {

OldParts::OldParts(std::span<const OutputName> names, std::span<const FinishedOutput> written, const Request& request,
                   Losses& losses)
    : series_(request.outputs) {
  constexpr LossKind kRemoved{"split.old_parts_removed", "removed the further parts of an earlier split",
                              Severity::kNote};
  std::set<std::string_view> new_parts;
  for (const FinishedOutput& output : written) new_parts.insert(output.entry.path);
  for (const OutputName& name : names) find(name, new_parts);
  for (const std::string& path : paths_) {
    refuse_input_as_output(path, request);
    refuse_read_only(path);
  }
  losses.add(kRemoved, paths_.size());
}

void OldParts::remove() const {
  for (const std::string& path : paths_) {
    if (std::remove(path.c_str()) != 0 && errno != ENOENT) throw errno_error(path, "remove this old part");
  }
  remove_left_temporaries(series_);
}

void OldParts::find(const OutputName& name, const std::set<std::string_view>& new_parts) {
  // From here on a number has no leading zero, and may be a year. It is a part's only if the one before it is.
  constexpr size_t kPaddedNumbers = 1000;
  std::set<std::string, std::less<>> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of(name.stem), ignored)) {
    std::string file = entry.path().filename();
    if (file.starts_with(base_name(name.stem)) && entry.is_regular_file(ignored)) files.insert(std::move(file));
  }
  bool follows_part = true;
  for (size_t number = 0; number < kPaddedNumbers || follows_part; ++number) {
    std::string path = name.part_path(number);
    const bool is_new = new_parts.contains(path);
    follows_part = is_new || files.contains(base_name(path));
    if (follows_part && !is_new) paths_.push_back(std::move(path));
  }
}

}  // namespace traceconv
