#pragma once

#include "writers/nettrace/batch.h"

namespace traceconv::nettrace_writer {

// Builds the label blocks of one batch.
class LabelLists {
 public:
  explicit LabelLists(Buffer& blocks) : blocks_(blocks) {}

  // The id of the list for the event's attributes, or 0 if none of them is a label.
  uint32_t add(const Event& event, const Layout& layout, const Activity& activity);

  uint64_t dropped = 0;  // Lists that no block can hold.

 private:
  Buffer& start(wire::LabelTag tag);
  void add_activity(wire::LabelTag tag, uint64_t number);
  void add_attribute(const Attribute& attribute);
  void add_pair(std::string_view key, const Value& value);
  uint32_t commit();

  Buffer& blocks_;
  size_t begun_ = 0;
  uint32_t first_id_ = 0;  // Of the open block.
  uint32_t last_id_ = 0;
  Buffer list_;
  size_t last_tag_ = 0;  // In `list_`.
  Buffer previous_list_;
  Buffer json_;
};

}  // namespace traceconv::nettrace_writer
