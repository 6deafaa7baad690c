// Takes the folders out of paths, and out of the names that have a path in them.
#pragma once

#include <string>
#include <string_view>

namespace traceconv {

// For a text that is one path or URL, of any system: its last part.
std::string file_name_only(std::string_view path);

// For a name, in which a slash may mean anything, as in "net/http.Get" or "kworker/0:1". It cuts URLs, and the paths
// that start at a root, a drive, "~" or ".". Returns `name` itself if it has none, and else a view of `scratch`.
std::string_view without_folders(std::string_view name, std::string& scratch);

}  // namespace traceconv
