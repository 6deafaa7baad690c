#include "writers/firefox/shared_tables.h"

#include <array>

#include "converter/analysis/names.h"
#include "converter/base/os/file.h"

namespace traceconv::firefox_writer {
namespace {

Category category_of(ModuleKind kind) {
  if (kind == ModuleKind::kKernel || kind == ModuleKind::kKernelModule) return Category::kKernel;
  return kind == ModuleKind::kJit ? Category::kJit : Category::kUser;
}

template <typename T>
std::string_view key_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

char* store_line(char* to, uint32_t line) { return store_index(to, line == 0 ? kNoIndex : line); }

}  // namespace

SharedTables::SharedTables(const Workspace& workspace, Spool& spool)
    : catalog_(workspace.catalog),
      inlines_(workspace.options.inlines),
      spool_(spool),
      charge_(workspace.budget, "distinct frames") {}

uint32_t SharedTables::string(std::string_view text) {
  constexpr size_t kMostMemory = size_t{4} << 20;
  if (recent_strings_.key_bytes() + 32 * recent_strings_.size() > kMostMemory) recent_strings_.clear();
  const StringIndex::Entry entry = recent_strings_.add(text);
  if (entry.is_new) {
    quoted_.clear();
    append_json_string(quoted_, text);
    quoted_.push(',');
    spool_.add_text(strings_, quoted_.view());
  }
  return static_cast<uint32_t>(strings_.size - recent_strings_.size() + entry.index);
}

uint32_t SharedTables::stack(std::span<const FrameId> frames) {
  size_t kept = 0;
  while (kept < frames.size() && kept < last_.size() && last_[kept].frame == frames[frames.size() - 1 - kept]) ++kept;
  last_.resize(kept);
  uint32_t at = kept == 0 ? kNoIndex : last_.back().stack;
  for (size_t left = frames.size() - kept; left-- > 0;) {
    const Expansion expansion = expand(frames[left]);
    for (uint32_t i = 0; i < expansion.count; ++i) at = child(at, expanded_[expansion.first + i]);
    last_.push_back({frames[left], at});
  }
  return at;
}

uint32_t SharedTables::stack(const SliceStacks& stacks, SliceStackId id) {
  for (; id != SliceStackId::kEmpty && slice_stacks_[id] == 0; id = stacks[id].parent) unknown_.push_back(id);
  uint32_t at = slice_stacks_[id] - 1;
  for (; !unknown_.empty(); unknown_.pop_back()) {
    const StringId name = stacks[unknown_.back()].name;
    at = child(at, label(name != StringId::kNone ? name : catalog_.intern("[unnamed]")));
    slice_stacks_[unknown_.back()] = at + 1;
  }
  return at;
}

uint32_t SharedTables::child(uint32_t prefix, uint32_t frame) {
  constexpr size_t kMostRecent = size_t{3} << 17;  // With their index, 8 MiB.
  const uint64_t hash = hash_pair(prefix, frame);
  const uint32_t found = node_index_.find(
      hash, [&](uint32_t i) { return recent_nodes_[i].prefix == prefix && recent_nodes_[i].frame == frame; });
  if (found != IndexTable::kAbsent) return static_cast<uint32_t>(nodes_.size - recent_nodes_.size() + found);
  if (recent_nodes_.size() == kMostRecent) {
    recent_nodes_.clear();
    node_index_.clear();
  }
  node_index_.insert(hash, static_cast<uint32_t>(recent_nodes_.size()));
  spool_.add(nodes_, recent_nodes_.emplace_back(Node{prefix, frame}));
  return static_cast<uint32_t>(nodes_.size - 1);
}

SharedTables::Expansion SharedTables::expand(FrameId id) {
  Expansion& expansion = expansions_[id];
  if (expansion.count != 0) return expansion;
  const Frame& entry = catalog_[id];
  const Module& module = catalog_[catalog_[entry.mapping].module];
  const StringId library = catalog_.intern(base_name(module.path));
  std::span<const Line> lines = catalog_[entry.symbol()].shown(inlines_);
  Line unnamed;
  if (lines.empty()) {
    unnamed.function = catalog_.intern(unnamed_frame_name(catalog_, entry));
    lines = {&unnamed, 1};
  }
  // Lines that we looked up for another output must not show.
  const bool has_places = inlines_ || !catalog_[entry.symbol()].from_debug_info;
  expansion = {static_cast<uint32_t>(expanded_.size()), static_cast<uint32_t>(lines.size())};
  for (uint32_t depth = 0; depth < lines.size(); ++depth) {
    const Line& line = lines[lines.size() - 1 - depth];
    expanded_.push_back(
        frame(has_places ? line : Line{.function = line.function}, library, depth, category_of(module.kind)));
  }
  return expansion;
}

uint32_t SharedTables::frame(const Line& line, StringId library, uint32_t inline_depth, Category category) {
  const StringIndex::Entry function = function_index_.add(key_of(std::array{line.function, library, line.file}));
  if (function.is_new) {
    spool_.add(functions_, FunctionRow{string(catalog_[line.function]), number(libraries_, library),
                                       number(sources_, line.file), line.start_line});
  }
  const FrameRow row{function.index, line.line, inline_depth, static_cast<uint32_t>(category)};
  const StringIndex::Entry entry = frame_index_.add(key_of(row));
  if (entry.is_new) spool_.add(frames_, row);
  charge_.set(function_index_.memory() + frame_index_.memory() + expansions_.memory() + slice_stacks_.memory() +
              expanded_.size() * sizeof(uint32_t));
  return entry.index;
}

uint32_t SharedTables::number(Names& names, StringId name) {
  if (name == StringId::kNone) return kNoIndex;
  uint32_t& known = names.numbers[name];
  if (known == 0) {
    spool_.add(names.strings, string(catalog_[name]));
    known = static_cast<uint32_t>(names.strings.size);
  }
  return known - 1;
}

void SharedTables::write(JsonOut& out) const {
  out.raw(R"("shared":{)");
  out.text_column("stringArray", strings_);

  out.raw(R"("stackTable":{)");
  out.column<Node>("prefix", nodes_, [](char* to, Node node) { return store_index(to, node.prefix); });
  out.column<Node>("frame", nodes_, [](char* to, Node node) { return store_index(to, node.frame); });
  out.close_table(nodes_.size);

  out.raw(R"("frameTable":{)");
  out.column<FrameRow>("func", frames_, [](char* to, FrameRow row) { return store_index(to, row.function); });
  out.column<FrameRow>("line", frames_, [](char* to, FrameRow row) { return store_line(to, row.line); });
  out.column<FrameRow>("inlineDepth", frames_,
                       [](char* to, FrameRow row) { return store_index(to, row.inline_depth); });
  out.column<FrameRow>("category", frames_, [](char* to, FrameRow row) { return store_index(to, row.category); });
  out.constant_column("address", frames_.size, "-1");
  for (const char* key : {"subcategory", "innerWindowID"}) out.constant_column(key, frames_.size, "0");
  for (const char* key : {"nativeSymbol", "column"}) out.constant_column(key, frames_.size, "null");
  out.close_table(frames_.size);

  out.raw(R"("funcTable":{)");
  out.column<FunctionRow>("name", functions_, [](char* to, FunctionRow row) { return store_index(to, row.name); });
  out.column<FunctionRow>("resource", functions_, [](char* to, FunctionRow row) {
    return store_signed(to, static_cast<int32_t>(row.library));
  });
  out.column<FunctionRow>("source", functions_, [](char* to, FunctionRow row) { return store_index(to, row.source); });
  out.column<FunctionRow>("lineNumber", functions_, [](char* to, FunctionRow row) { return store_line(to, row.line); });
  out.constant_column("columnNumber", functions_.size, "null");
  for (const char* key : {"isJS", "relevantForJS"}) out.constant_column(key, functions_.size, "false");
  out.close_table(functions_.size);

  out.raw(R"("resourceTable":{)");
  out.column<uint32_t>("name", libraries_.strings, store_index);
  out.constant_column("type", libraries_.strings.size, "1");
  for (const char* key : {"lib", "host"}) out.constant_column(key, libraries_.strings.size, "null");
  out.close_table(libraries_.strings.size);

  out.raw(R"("sources":{)");
  out.column<uint32_t>("filename", sources_.strings, store_index);
  out.constant_column("uuid", sources_.strings.size, "null");
  out.close_table(sources_.strings.size);

  out.raw(R"("nativeSymbols":{"libIndex":[],"address":[],"name":[],"functionSize":[],"length":0})");
  out.close('}');
}

}  // namespace traceconv::firefox_writer
