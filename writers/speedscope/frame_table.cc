#include "writers/speedscope/frame_table.h"

#include <span>
#include <string>

#include "converter/analysis/names.h"
#include "converter/base/os/file.h"
#include "converter/base/text/text.h"

namespace traceconv::speedscope_writer {
namespace {

constexpr LossKind kSplitFunctions{"speedscope.many_names",
                                   "there are so many names that the viewer may list a function more than once",
                                   Severity::kNote};

}  // namespace

// Without a source file, the module keeps namesakes apart.
void FrameTable::append_new(FrameId frame, std::vector<uint32_t>& to) {
  const Catalog& catalog = workspace_.catalog;
  const Frame& entry = catalog[frame];
  const std::span<const Line> lines = catalog[entry.symbol()].shown(workspace_.options.inlines);
  const bool has_files = !catalog[entry.symbol()].from_debug_info || workspace_.options.inlines;
  if (lines.empty()) to.push_back(index_of_name(unnamed_frame_name(catalog, entry)));
  for (const Line& line : lines) {
    if (has_files && line.file != StringId::kNone) {
      to.push_back(add(catalog[line.function], catalog[line.file], line.start_line));
    } else {
      to.push_back(add(catalog[line.function], base_name(catalog[catalog[entry.mapping].module].path), 0));
    }
  }
  if (lines.size() <= 1) only_indexes_[frame] = to.back() + 1;
  charge_.set(only_indexes_.memory());
}

uint32_t FrameTable::add(std::string_view name, std::string_view file, uint32_t line) {
  constexpr size_t kMaxRecentBytes = size_t{16} << 20;
  constexpr size_t kTextBlockBytes = size_t{256} << 10;
  if (recent_.memory() > kMaxRecentBytes) {
    forgotten_ += static_cast<uint32_t>(recent_.size());
    workspace_.losses.add(kSplitFunctions, recent_.size());
    recent_.clear();
  }
  key_.clear();
  key_.put_varint(line);
  key_.put_sized(name);
  key_.append(file);
  const StringIndex::Entry entry = recent_.add(key_.view());
  const uint32_t index = forgotten_ + entry.index;
  if (!entry.is_new) return index;

  text_.append(index == 0 ? "\n{\"name\":" : ",\n{\"name\":");
  append_json_string(text_, name.empty() ? "[unnamed]" : name);
  if (!file.empty()) {
    text_.append(",\"file\":");
    append_json_string(text_, repair_utf8(file));
  }
  if (line != 0) text_.append(",\"line\":" + std::to_string(line));
  text_.push('}');
  if (text_.size() >= kTextBlockBytes) {
    blocks_.add(text_.view());
    text_.clear();
  }
  return index;
}

void FrameTable::write(Output& output) const {
  Buffer scratch;
  for (size_t i = 0; i < blocks_.size(); ++i) output.write(blocks_.get(i, scratch));
  output.write(text_.view());
}

}  // namespace traceconv::speedscope_writer
