#pragma once

#include "readers/nettrace/container.h"
#include "readers/nettrace/lists_by_id.h"

namespace traceconv::nettrace {

// Turns a block of label lists into packed attributes.
class LabelReader {
 public:
  LabelReader(ListBlock& block, bool is_ours, bool is_one_collect)
      : is_ours_(is_ours), is_one_collect_(is_one_collect), block_(block), attributes_(block.bytes) {}

  // If it throws InputError, the block has the lists before the damage.
  void read(ByteCursor in);

 private:
  void add_label(wire::LabelTag tag, ByteCursor& in);
  void add_text(const std::string& key, const std::string& value);
  void add_integer(const std::string& key, uint64_t bits);

  bool is_ours_;
  bool is_one_collect_;
  ListBlock& block_;
  Buffer& attributes_;
};

}  // namespace traceconv::nettrace
