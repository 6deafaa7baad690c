// The tables that all threads refer to: strings, stacks, frames, functions, libraries and source files.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "converter/analysis/slices/slice_stacks.h"
#include "converter/base/string_index.h"
#include "writers/firefox/json_out.h"

namespace traceconv::firefox_writer {

// The first categories of a file. Those of markers follow.
enum class Category : uint8_t { kOther, kUser, kKernel, kJit };

// The viewer merges equal strings and stacks itself. So their indexes only remember the recent ones, and stay small.
class SharedTables {
 public:
  SharedTables(const Workspace& workspace, Spool& spool);

  uint32_t string(std::string_view text);
  // kNoIndex if there are no frames.
  uint32_t stack(std::span<const FrameId> frames);
  // A stack with one more frame, which is only a name.
  uint32_t below(uint32_t prefix, std::string_view name) { return child(prefix, label(catalog_.intern(name))); }
  uint32_t stack(const SliceStacks& stacks, SliceStackId id);
  void forget_slice_stacks() { slice_stacks_.clear(); }  // Their ids will stand for others.

  void write(JsonOut& out) const;

 private:
  struct Node {
    uint32_t prefix;
    uint32_t frame;
  };
  struct FrameRow {
    uint32_t function;
    uint32_t line;
    uint32_t inline_depth;
    uint32_t category;
  };
  struct FunctionRow {
    uint32_t name;
    uint32_t library;
    uint32_t source;
    uint32_t line;
  };
  // A frame of the catalog is a frame here for each inlined function.
  struct Expansion {
    uint32_t first = 0;
    uint32_t count = 0;
  };
  struct Step {
    FrameId frame;
    uint32_t stack;
  };
  // Numbers names by first use.
  struct Names {
    IdMap<StringId, uint32_t> numbers;  // From 1.
    Spool::List strings;
  };

  uint32_t child(uint32_t prefix, uint32_t frame);
  Expansion expand(FrameId id);
  uint32_t label(StringId name) { return frame({.function = name}, StringId::kNone, 0, Category::kOther); }
  uint32_t frame(const Line& line, StringId library, uint32_t inline_depth, Category category);
  uint32_t number(Names& names, StringId name);

  Catalog& catalog_;
  const bool inlines_;
  Spool& spool_;
  MemoryCharge charge_;

  Spool::List strings_, nodes_, frames_, functions_;
  Names libraries_, sources_;
  StringIndex recent_strings_;
  std::vector<Node> recent_nodes_;
  IndexTable node_index_;
  StringIndex frame_index_, function_index_;
  IdMap<FrameId, Expansion> expansions_;
  std::vector<uint32_t> expanded_;
  IdMap<SliceStackId, uint32_t> slice_stacks_;  // From 1.
  std::vector<SliceStackId> unknown_;
  std::vector<Step> last_;  // The latest stack, from its root.
  Buffer quoted_;
};

}  // namespace traceconv::firefox_writer
