// The file has a list for each column of each thread, so nothing can be written until the trace has ended.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "converter/base/block_store.h"
#include "converter/base/paged/array.h"
#include "converter/ir/workspace.h"

namespace traceconv::firefox_writer {

// Any number of lists that grow in any order, and wait in a temporary file. A list holds records of one type, or text.
class Spool {
 public:
  // A handle. It costs nothing while the list is empty.
  struct List {
    uint32_t number = 0;
    uint64_t size = 0;  // How many times it was added to.
  };

  explicit Spool(const Workspace& workspace)
      : blocks_(workspace.options.temp_dir),
        most_held_bytes_(std::min<uint64_t>(12 << 20, workspace.budget.sorter_bytes() / 4)) {
    tails_.grow_to(1);
  }

  void add_text(List& list, std::string_view bytes);
  template <typename Record>
  void add(List& list, const Record& record) {
    add_text(list, {reinterpret_cast<const char*>(&record), sizeof record});
  }

  template <typename Visit>
  void for_each_block(const List& list, Visit visit) const {
    Buffer scratch;
    for (size_t i = 0; i < block_count(list); ++i) visit(block(list, i, scratch));
  }
  template <typename Record, typename Visit>
  void for_each(const List& list, Visit visit) const {
    for_each_block(list, [&](std::string_view bytes) {
      for (size_t at = 0; at < bytes.size(); at += sizeof(Record)) visit(load<Record>(bytes.data() + at));
    });
  }
  // Here `visit` may add to other lists.
  template <typename Record, typename Visit>
  void for_each_backwards(const List& list, Visit visit) {
    store_tail(tails_[list.number]);
    Buffer scratch;
    for (size_t i = block_count(list); i-- > 0;) {
      const std::string_view bytes = block(list, i, scratch);
      for (size_t at = bytes.size(); at > 0; at -= sizeof(Record))
        visit(load<Record>(bytes.data() + at - sizeof(Record)));
    }
  }

 private:
  // A list is `start`, then `blocks`, then `bytes`.
  struct Tail {
    PagedVector<char> start;  // Most threads of a wide trace have no more, and reading it takes no system call.
    PagedVector<uint32_t> blocks;
    Buffer bytes;
    bool is_held = false;  // Whether it is in `held_`.
  };

  size_t block_count(const List& list) const { return tails_[list.number].blocks.size() + 2; }
  // It lies in `scratch`.
  std::string_view block(const List& list, size_t index, Buffer& scratch) const;
  void store_tail(Tail& tail);

  BlockStore blocks_;
  PagedArray<Tail> tails_;      // The first is that of every empty list.
  std::vector<uint32_t> held_;  // The tails that may have bytes.
  const uint64_t most_held_bytes_;
  size_t held_bytes_ = 0;
};

}  // namespace traceconv::firefox_writer
