// Which files a batch converts, and where each lies in the output folder.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "app/pipeline/format_list.h"

namespace traceconv::batch {

struct Item {
  std::string path;      // As the user would write it.
  std::string resolved;  // Absolute, with its folder's links followed.
  std::string relative;  // To the deepest folder that holds all operands. No two items share it.
  std::string problem;   // Why it cannot be read, if the listing shows that already.
  uint64_t size = 0;
  int64_t modified_ns = 0;
};

// The traces that `operands` name or hold, sorted by `relative`. `out_dir` is left out. The result does not depend on
// the order of the operands, or on the order in which a folder lists its files.
std::vector<Item> list_items(const std::vector<std::string>& operands, const std::string& out_dir,
                             const FormatList& formats);

// The paths in a list: one a line, or separated by NULs as `find -print0` writes them.
std::vector<std::string> parse_path_list(std::string_view bytes);

// Goes by the item's name alone, so files that arrive between two shards' starts move no other file.
uint64_t shard_of(const Item& item, uint64_t shards);

}  // namespace traceconv::batch
