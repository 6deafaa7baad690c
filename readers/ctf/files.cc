#include "readers/ctf/files.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "converter/base/text/text.h"
#include "converter/base/unpack/archive.h"
#include "readers/ctf/metadata/metadata.h"

namespace traceconv::ctf {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxFolderDepth = 12;
constexpr size_t kMetadataHeadSize = 4096;

bool has_metadata(const fs::path& folder) {
  const std::optional<File> file = File::open_regular(folder / "metadata");
  if (!file) return false;
  std::string head(kMetadataHeadSize, '\0');
  head.resize(file->read(head.data(), head.size()));
  return is_metadata(head);
}

// Links to folders are left out, so a search ends.
std::vector<fs::path> subfolders(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (!entry->is_symlink(ignored) && entry->is_directory(ignored)) found.push_back(entry->path());
  }
  return found;
}

bool leads_to_metadata(const fs::path& folder, int depth) {
  if (has_metadata(folder)) return true;
  return depth < kMaxFolderDepth && std::ranges::any_of(subfolders(folder), [&](const fs::path& below) {
           return leads_to_metadata(below, depth + 1);
         });
}

bool is_session(const fs::path& folder) {
  const auto is_chunk = [](const fs::path& chunk) {
    return has_metadata(chunk / "kernel") || leads_to_metadata(chunk / "ust", 0);
  };
  // A rotation leaves archives/BEGIN-END-NUMBER, which starts as 20240131T.
  const auto is_rotated = [&](const fs::path& chunk) {
    return chunk.filename().string().find('T') == 8 && is_chunk(chunk);
  };
  return is_chunk(folder) || std::ranges::any_of(subfolders(folder / "archives"), is_rotated);
}

void list_folder(const fs::path& folder, const std::string& prefix, int depth, std::vector<TraceFile>& files) {
  const bool is_trace = has_metadata(folder);
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = prefix + entry->path().filename().string();
    std::error_code ignored;
    if (is_trace && entry->is_regular_file(ignored)) {
      files.push_back({name, entry->file_size(ignored), entry->path()});
    } else if (depth < kMaxFolderDepth && !entry->is_symlink(ignored) && entry->is_directory(ignored)) {
      list_folder(entry->path(), name + "/", depth + 1, files);
    }
  }
  if (error) throw InputError(folder.string(), "cannot list: " + error.message(), error_id::kCannotOpen);
}

}  // namespace

void TraceFile::read_at(uint64_t offset, Buffer& to, uint64_t bytes) const {
  bytes = std::min(bytes, size - std::min(offset, size));
  if (bytes == 0) return;
  char* at = to.extend(bytes);
  const size_t got = archive ? archive->bytes().read_at(offset_in_archive + offset, at, bytes)
                             : File::open_input(path, path).read_at(offset, at, bytes);
  if (got < bytes) throw MachineError(path + ": the file shrank while it was read");
}

Match match_folder(const std::string& path) {
  fs::path folder = path;
  for (int depth = 0; depth < kMaxFolderDepth; ++depth) {
    if (has_metadata(folder) || is_session(folder)) return depth == 0 ? Match::kSure : Match::kMaybe;
    const std::vector<fs::path> below = subfolders(folder);
    if (below.size() != 1) break;
    folder = below.front();
  }
  const bool is_of_user_space = folder.filename() == "ust" || folder.filename() == "uid" || folder.filename() == "pid";
  return is_of_user_space && leads_to_metadata(folder, 0) ? Match::kMaybe : Match::kNo;
}

std::vector<TraceFiles> find_traces(const Input& input) {
  std::vector<TraceFile> files;
  if (input.is_folder()) {
    list_folder(input.name(), "", 0, files);
  } else if (const std::shared_ptr<const Archive> archive = input.bundle()) {
    for (const Archive::Member& member : archive->members())
      files.push_back({member.name, member.size, input.name() + ": " + printable(member.name), archive, member.offset});
  }
  std::ranges::stable_sort(files, {}, &TraceFile::name);

  std::map<std::string_view, TraceFiles> by_folder;
  for (const TraceFile& file : files) {
    if (base_name(file.name) != "metadata") continue;
    Buffer head;
    file.read_at(0, head, kMetadataHeadSize);
    if (is_metadata(head.view())) by_folder[folder_of(file.name)].metadata = file;
  }
  for (const TraceFile& file : files) {
    const std::string_view name = base_name(file.name);
    const auto trace = by_folder.find(folder_of(file.name));
    if (trace != by_folder.end() && name != "metadata" && !name.starts_with('.')) trace->second.streams.push_back(file);
  }
  std::vector<TraceFiles> traces;
  traces.reserve(by_folder.size());
  for (auto& [folder, trace] : by_folder) traces.push_back(std::move(trace));
  if (traces.empty()) {
    throw InputError(input.name(),
                     "a CTF trace is a folder with the file `metadata` and its streams; give that folder, or an "
                     "archive of it");
  }
  return traces;
}

}  // namespace traceconv::ctf
