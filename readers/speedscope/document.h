// A speedscope file as it was read. Its frames and units may come last, so samples and events wait in temporary files.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/base/input.h"
#include "readers/common/json/number_columns.h"

namespace traceconv::speedscope {

struct FrameEvent {
  double at;
  uint32_t frame;
  uint32_t opens;
};

// An item of `profiles`.
struct Part {
  StringId name = StringId::kNone;
  StringId event = StringId::kNone;  // Our writer's own key: what is measured.
  std::optional<StringId> unit;
  double start = 0;
  json::NumberColumn samples;
  json::NumberColumn weights;
  size_t first_block = 0;  // Of its events.
  size_t block_limit = 0;

  bool has_events() const { return first_block != block_limit; }
};

struct Document {
  explicit Document(const Workspace& workspace)
      : charge(workspace.budget, "profiles and frames"), columns(workspace), events(workspace.options.temp_dir) {}

  MemoryCharge charge;
  std::string name;
  std::vector<FrameId> frames;
  std::deque<Part> parts;
  int64_t active_part = 0;
  json::NumberColumns columns;
  BlockStore events;  // Of FrameEvent.
};

// Returns the fault that ended the reading; `document` has what came before it.
std::optional<json::TextFault> parse_document(Input& input, const Workspace& workspace, Document& document);

// Calls `visit(event)` for those of one block.
template <typename Visit>
void for_each_event(const Document& document, size_t block, Buffer& scratch, Visit visit) {
  const std::string_view bytes = document.events.get(block, scratch);
  for (size_t at = 0; at < bytes.size(); at += sizeof(FrameEvent)) visit(load<FrameEvent>(bytes.data() + at));
}

}  // namespace traceconv::speedscope
